// What a run's mean step covers, and what was left out on the way to it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace laptime {

enum class ExclusionReason : std::uint8_t {
  kWarmup,
  kProfiler,
  kLostKernels,
  kNoEnd,
  kEarlierRun,
  kAfterTrace
};

struct ExcludedStep {
  ExclusionReason reason = ExclusionReason::kWarmup;
  double time = 0;    ///< In nanoseconds.
  double weight = 1;  ///< Its share among ranks and repeats, times the steps that it is a mean of.
  /// The run itself shows why this is no ordinary step: it compiled, launched nothing or ran into a
  /// gap; or --skip named it.
  bool is_explained = false;
  bool is_mean = false;  ///< Its time is a mean of several steps, as a log's line may be.
  /// Set for a step that laptime's own profiler slowed. It stands for this much more than the mean.
  std::optional<double> excess;
  std::size_t process = 0;  ///< How many restarts came before the step.
  std::size_t place = 0;    ///< How many steps came before it since the last restart.
};

/// Counts are means over ranks, and then over repeats.
struct Coverage {
  double counted = 0;  ///< The steps that are in the mean.
  std::vector<ExcludedStep> left_out;
  std::vector<double> steps_by_rank;  ///< How many steps each rank ran, in each repeat.
  std::size_t processes = 1;
  std::size_t ranks = 1;
  double devices = 0;       ///< Of the whole job; 0 if unknown.
  double slowest_rank = 0;  ///< The mean step of the slowest rank.
  double between = 0;       ///< The mean time from one step to the next that is in neither.
  std::string last_error;   ///< A line after a log's last step that tells of a crash.

  // The members below apply only to a trace.
  bool is_trace = false;
  bool is_inferred = false;  ///< Its steps are not marked.
  bool is_host_only = false;
  double launches = 0;
  std::string marker;  ///< What --step named.

  /// Returns the count of all steps, whether they are counted in the mean or left out.
  [[nodiscard]] double steps() const;
};

/// Returns the mean over `repeats`, of which there must be at least one.
Coverage mean_coverage(std::span<const Coverage> repeats);

}  // namespace laptime
