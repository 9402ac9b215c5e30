// A ranking's main figure.
#pragma once

#include "laptime/compare/ranking.h"
#include "laptime/report/report.h"

namespace laptime {

/// Servers of one workload are dots, of one user's speed against throughput. All else is bars, with
/// a scale for each workload. Nothing if no run has a result.
std::optional<Chart> ranking_chart(const Ranking& ranking);

/// For a page: every run's figure with its stages, unless `with_bars` is false; scaling;
/// percentiles of latency; and Pareto fronts.
std::vector<Block> ranking_charts(const Ranking& ranking, bool with_bars);

}  // namespace laptime
