// When requests are due, and the seeded numbers behind a load.
#pragma once

#include <random>

#include "laptime/measure/load/plan.h"

namespace laptime {

/// One for each use of a seed, so that no draw depends on how many came before it.
std::mt19937_64 random_for(std::uint64_t seed, std::uint64_t round, std::uint64_t index);

/// Times from the start. Gaps are gamma-distributed with shape `burstiness`: 1 is Poisson, less is
/// burstier, and infinity is even. Without a ramp they are scaled so that the mean rate is exact.
std::vector<Nanos> arrival_times(std::size_t count, double rate, double burstiness,
                                 const std::optional<Ramp>& ramp, std::uint64_t seed);

}  // namespace laptime
