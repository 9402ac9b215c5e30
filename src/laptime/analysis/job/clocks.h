// Estimates how far each rank's clock is from the others', from when they leave their collectives.
#pragma once

#include "laptime/analysis/job/matching.h"

namespace laptime {

/// Returns a clock for each rank.
std::vector<Clock> estimate_clocks(Ranks ranks, const Matching& matching);

}  // namespace laptime
