// Charts that go step by step: the time of each, and each rank's waiting in each.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/model/job.h"
#include "laptime/report/chart.h"

namespace laptime {

/// A run's step times, as means over its ranks.
struct StepSeries {
  std::string name;  ///< Empty if it is the chart's only run.
  /// The points of steady steps, of warm-up and so on, by the name of that use.
  std::map<std::string_view, std::vector<PlotPoint>> by_use;
  bool has_several_ranks = false;
  bool is_one_of_repeats = false;
};

StepSeries step_series(std::string name, const Job& job);
StepSeries step_series(std::string name, const StepStatistics& stats);

/// Plots the runs' step times, unless each has only one. Of very many steps, it keeps the longest
/// and the shortest of each stretch. `unit` ends the axis's label, as " per step" does.
std::optional<Chart> step_chart(std::vector<StepSeries> runs, const std::string& unit);

/// Returns a heatmap of waiting by rank and step, if collectives were matched across ranks.
std::optional<Chart> waiting_map(const Job& job);

}  // namespace laptime
