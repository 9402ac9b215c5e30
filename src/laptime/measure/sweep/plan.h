// Reads a sweep's plan from its YAML file. docs/experiments.md describes the keys.
#pragma once

#include "laptime/measure/run/spec.h"
#include "laptime/model/record/sweep_file.h"

namespace laptime {

/// An axis is under matrix.args, matrix.env or matrix.xla_flags.
enum class AxisKind : std::uint8_t { kArgument, kVariable, kXlaFlag };

/// The values as they were typed. An empty one, from `null`, leaves the setting out.
using AxisValues = std::vector<std::optional<std::string>>;

struct Axis {
  AxisKind kind;
  std::string name;
  AxisValues values;
  /// Whether yes, no, on and off count as true and false when the option is appended to a command.
  bool is_switch = false;
};

/// Excludes the points that meet `condition`, or else those that match `values` on every axis in
/// it.
struct Exclusion {
  std::map<std::string, AxisValues> values;
  std::string condition;
};

struct Plan {
  std::string path;
  RunSpec common;  ///< What every point runs, with placeholders in its words and its variables.
  std::vector<Axis> axes;
  std::vector<Exclusion> exclusions;
  std::string devices;               ///< An expression for a point's number of devices.
  VariableChanges env_file_changes;  ///< What the env files set and unset.
  /// The directory as it was typed, and the env files without secrets and comments. It goes into
  /// each point's fingerprint, and stays the same if the plan moves to another folder or machine.
  std::string fingerprint_text;
  int repeats = 3;
  VariableChanges slurm;  ///< Options for sbatch.
  SweepFile comparison;   ///< Holds only the options for the final comparison.
  Warnings warnings;
};

/// Throws an Error that names the file and the line.
Plan read_plan(const std::string& path);

}  // namespace laptime
