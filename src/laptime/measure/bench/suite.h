// A whole run of `laptime bench`.
#pragma once

#include "laptime/measure/bench/request.h"

namespace laptime::bench {

/// Under a launcher, only the first rank gets a run. If `poll` throws Interrupted, it has the rows
/// so far.
std::optional<BenchRun> run_suite(const Registry& registry, BenchRequest request);

}  // namespace laptime::bench
