// Runs a whole `laptime bench`: opens the device, measures every case here or on ranks, and
// collects the rows.
#pragma once

#include "laptime/measure/bench/request.h"

namespace laptime::bench {

/// Under a launcher, only the first rank gets a result. If `poll` throws Interrupted, the result
/// has the rows so far.
std::optional<BenchRun> run_suite(const Registry& registry, BenchRequest request);

}  // namespace laptime::bench
