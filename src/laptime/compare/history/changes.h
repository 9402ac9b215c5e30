// Finds the changes in a series of runs: in its total, and in each line of its ledgers.
#pragma once

#include <cmath>

#include "laptime/analysis/history/change_points.h"
#include "laptime/compare/history/series.h"
#include "laptime/compare/history/setup.h"

namespace laptime {

/// A history has many runs to go by, so it can tell far less than two runs can.
constexpr double kDefaultHistoryThreshold = 0.01;

/// Its size is the logarithm of how many times as long the runs take afterwards.
struct HistoryChange : ChangePoint {
  Metric metric = Metric::kTime;
  /// If the total does not show it through its noise: the lines that do.
  std::vector<std::uint64_t> lines;
  std::vector<SetupChange> setup;  ///< What changed with it, other than the code.
  RunSeries before;  ///< Some runs from each side that are no outliers, the nearest first.
  RunSeries after;

  [[nodiscard]] double ratio() const { return std::exp(size); }
};

struct SeriesChanges {
  Metric metric = Metric::kTime;
  std::vector<HistoryChange> changes;  ///< In order.
  /// Like the noise, levels are logarithms: of a time, or of the inverse of a rate.
  std::vector<double> levels;
  std::vector<bool> outliers;
  double noise = 0;
};

/// Returns a figure as a history takes it. The run must have it.
double log_cost(const Run& run, Metric metric);
double figure_of_cost(double log_cost, Metric metric);

/// Each run must have `metric`. The limits' size is a share of the total.
SeriesChanges find_history_changes(const RunSeries& runs, Metric metric,
                                   const ChangeLimits& limits);

}  // namespace laptime
