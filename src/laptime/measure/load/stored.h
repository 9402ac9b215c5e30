// The stored form of a load's results, under the keys of `vllm bench serve` and of vLLM-Omni's
// benchmark.
#pragma once

#include "laptime/base/value.h"
#include "laptime/measure/load/session.h"

namespace laptime {

/// Returns one point as a result file holds it. With `detailed`, it includes every request.
Object point_data(const LoadResult& result, const LoadPoint& point, bool detailed);

/// Returns a row for each request, with times in nanoseconds from the point's start.
List requests_data(const LoadResult& result, const LoadPoint& point);

}  // namespace laptime
