// Charts that go step by step.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/model/job.h"
#include "laptime/report/chart.h"

namespace laptime {

/// A run's step times, as means over ranks.
struct StepSeries {
  std::string name;  ///< Empty if it is the only one.
  std::map<std::string_view, std::vector<PlotPoint>> by_use;
  bool of_ranks = false;  ///< There are several.
  bool repeated = false;  ///< It is one of several runs.
};

StepSeries step_series(std::string name, const Job& job);
StepSeries step_series(std::string name, const StepStatistics& stats);

/// Of very many steps, it keeps the longest and the shortest of each stretch. `unit` is " per
/// step".
std::optional<Chart> step_chart(std::vector<StepSeries> runs, const std::string& unit);

/// Nothing unless collectives were matched across ranks.
std::optional<Chart> waiting_map(const Job& job);

}  // namespace laptime
