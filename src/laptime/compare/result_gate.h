// The gate on benchmarks' results: latencies, throughput and lost requests.
#pragma once

#include "laptime/compare/gate.h"

namespace laptime {

/// Each of A's results must be in B too, and be no worse there. With --metric, a server is held
/// to that figure alone.
void check_results(const std::vector<Run>& a, const std::vector<Run>& b,
                   const CompareOptions& options, Gate& gate);

}  // namespace laptime
