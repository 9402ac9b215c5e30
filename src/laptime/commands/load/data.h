// A load's results, under the keys of `vllm bench serve` and of vLLM-Omni's benchmark.
#pragma once

#include "laptime/base/value.h"
#include "laptime/measure/load/session.h"

namespace laptime {

/// One point, as a result file holds it. With `detailed`, every request too.
Object point_data(const LoadResult& result, const LoadPoint& point, bool detailed);

/// Times in nanoseconds from the point's start.
List requests_data(const LoadResult& result, const LoadPoint& point);

}  // namespace laptime
