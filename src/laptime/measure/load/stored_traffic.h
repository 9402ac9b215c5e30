// The stored form of a load's percentiles, turns, cache hits and server's metrics.
#pragma once

#include "laptime/measure/load/session.h"

namespace laptime {

/// Returns vLLM's keys for the times called `name`, such as `p99_ttft_ms`.
Object statistics_data(std::string_view name, const Distribution& times, const LoadPlan& plan);

/// Returns the ends of each percentile's interval, under the percentile's own key.
Object intervals_data(const LoadFigures& figures, const LoadPlan& plan);

/// Returns the keys of a load of text that say what its traffic shared, and how the server took it.
Object traffic_data(const LoadPoint& point, const LoadPlan& plan);

}  // namespace laptime
