// The arrival times of an open loop, and the seeded random numbers behind a load.
#pragma once

#include <random>

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Returns a generator for one request of one round, so that no draw depends on how many draws came
/// before it.
std::mt19937_64 random_for(std::uint64_t seed, std::uint64_t round, std::uint64_t index);

/// Returns when each request is due, from the start of the round. Gaps are gamma-distributed with
/// shape `burstiness`: 1 is Poisson, less is burstier, and infinity is even. Without a ramp, the
/// gaps are scaled so that the mean rate is exact.
std::vector<Nanos> arrival_times(std::size_t count, double rate, double burstiness,
                                 const std::optional<Ramp>& ramp, std::uint64_t seed);

/// Returns the times of the plan's first `count` arrivals: drawn as above, or a trace's own, played
/// at the speed that gives this mean rate.
std::vector<Nanos> arrival_times(const LoadPlan& plan, double rate, std::size_t count);

}  // namespace laptime
