// The charts of `laptime load`.
#pragma once

#include "laptime/measure/load/session.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns the points from the lightest load to the heaviest.
std::vector<const LoadPoint*> by_load(const LoadResult& result);

/// Plots throughput against the speed that one user gets. Returns nothing without two loads.
std::optional<Chart> load_curve(const LoadResult& result);
/// Adds that curve, the distribution of each latency, and the server's stages.
void add_load_charts(const LoadResult& result, Report& report);

}  // namespace laptime
