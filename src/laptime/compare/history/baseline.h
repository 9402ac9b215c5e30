// Sets a new run against a history: against its present level, with the noise that it has shown.
#pragma once

#include "laptime/compare/history/history.h"
#include "laptime/compare/pair.h"

namespace laptime {

/// Fewer runs than this, with no commits to tell, are more likely a before and an after.
constexpr std::size_t kMinRunsOfHistory = 5;

/// Whether the ranks of a run may as well be runs of their own: there are enough of them, and
/// nothing in their traces or names makes them one job.
bool may_be_history(const Run& run);

struct Baseline {
  std::string series;              ///< Its name, if the history has several.
  std::size_t runs = 0;            ///< In the series, up to where the new run's branch forked.
  std::vector<std::string> names;  ///< Of those that A is the mean of, the newest first.
  std::optional<double> noise;     ///< Between processes, as a share of the time.
  /// How many times as long A takes as it did before its changes that were each within the limit.
  double earlier_losses = 1;
};

struct HistoryPair {
  RunPair pair;
  Baseline baseline;
};

/// Returns nothing if the runs are too few to be a history. Throws if B is of no series, or could
/// be of several.
std::optional<HistoryPair> compare_with_history(const History& history, const std::string& name,
                                                Run b, CompareOptions options,
                                                std::optional<double> fail_above);

}  // namespace laptime
