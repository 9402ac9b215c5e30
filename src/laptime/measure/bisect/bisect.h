// Finds the settings that make a command slow, by running it.
#pragma once

#include "laptime/measure/bisect/search.h"
#include "laptime/measure/run/runner.h"
#include "laptime/model/machine/settings.h"

namespace laptime {

/// One end of the search.
struct BisectSide {
  Variables variables;
  std::vector<std::string> command;
  std::string directory = ".";
  std::optional<int> devices;
  Variables stated;  ///< What its file or record itself holds.
  bool is_record = false;
};

/// An env file, or a run record; or, with no path, laptime's own variables. The command is
/// `command`, if that is not empty.
BisectSide read_side(const std::optional<std::string>& path,
                     const std::vector<std::string>& command, RunSpec& common, Warnings& warnings);

/// What one side states and the other does not is unset in the other, even if laptime inherited it.
void align_sides(BisectSide& good, BisectSide& bad);

/// Values to try for a setting that may be on by default.
struct Try {
  SettingName name;
  std::vector<std::string> values;
};

/// Reads "NAME=a,b".
Try parse_try(const std::string& text);

enum class BisectMetric : std::uint8_t { kStep, kWall };

template <>
inline constexpr std::array kNames<BisectMetric>{"step", "wall"};

struct BisectOptions {
  RunSpec common;
  std::vector<Try> tries;
  std::optional<BisectMetric> metric;  ///< By default steps, if the command has any.
  SearchLimits limits;
  int max_runs = 300;
  std::string folder;  ///< For the records.
};

/// A configuration that was measured.
struct Trial {
  std::string label;
  std::vector<std::string> settings;  ///< Beyond the good side's.
  std::vector<Nanos> times;
  std::optional<Nanos> level;
  std::string failure;
};

struct TryResult {
  std::string setting;
  std::optional<Nanos> level;
  std::optional<Verdict> contrast;  ///< Against the bad side, if it ran.
};

struct Bisection {
  BisectMetric metric = BisectMetric::kWall;
  std::vector<std::string> suspects;
  std::optional<Verdict> contrast;  ///< Of bad against good, if they differ in any setting.
  std::optional<Nanos> good;
  std::optional<Nanos> bad;
  std::optional<Nanos> with_culprits;
  std::optional<double> noise;
  std::vector<std::string> culprits;
  bool confirmed = true;
  std::vector<std::vector<std::string>> others;
  std::vector<std::string> fixes;  ///< Tried settings that make the bad side faster.
  std::vector<TryResult> tries;
  std::vector<Trial> trials;
  int runs = 0;
  std::optional<std::pair<RunRecord, RunRecord>> traced;  ///< Without the culprits, and with them.
  Warnings warnings;
};

/// Throws if either side does not run.
Bisection bisect(const BisectSide& good, const BisectSide& bad, const BisectOptions& options,
                 Runner& runner);

}  // namespace laptime
