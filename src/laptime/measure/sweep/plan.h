// A sweep's plan, as its file gives it. See docs/experiments.md.
#pragma once

#include "laptime/measure/run/spec.h"
#include "laptime/model/record/sweep_file.h"

namespace laptime {

enum class AxisKind : std::uint8_t { kArgument, kVariable, kFlag };

struct Axis {
  AxisKind kind;
  std::string name;
  std::vector<std::optional<std::string>> values;  ///< As typed. Nothing leaves it out.
  bool is_switch =
      false;  ///< Where it is appended, `yes` and `on` are true, and `no` and `off` false.
};

/// Every one of these values; or a condition.
struct Exclusion {
  std::map<std::string, std::vector<std::optional<std::string>>> values;
  std::string condition;
};

struct Plan {
  std::string path;
  RunSpec common;  ///< With placeholders in its words and its variables.
  std::vector<Axis> axes;
  std::vector<Exclusion> exclusions;
  std::string devices;  ///< An expression.
  VariableChanges from_files;
  std::string as_typed;  ///< The directory, and the env files redacted and without remarks.
  int repeats = 3;
  VariableChanges slurm;  ///< Options of sbatch.
  SweepFile comparison;
  Warnings warnings;
};

/// Throws, naming the file and the line.
Plan read_plan(const std::string& path);

}  // namespace laptime
