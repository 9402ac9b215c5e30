// A server under load, in charts.
#pragma once

#include "laptime/measure/load/session.h"
#include "laptime/report/report.h"

namespace laptime {

/// The lightest first.
std::vector<const LoadPoint*> by_load(const LoadResult& result);

/// Throughput against what one user gets. It needs two loads.
std::optional<Chart> load_curve(const LoadResult& result);
/// That, the distribution of each latency, and the server's stages.
void add_load_charts(const LoadResult& result, Report& report);

}  // namespace laptime
