// How far each rank's clock is from the others', by when they leave their collectives.
#pragma once

#include "laptime/analysis/job/matching.h"

namespace laptime {

/// One for each rank.
std::vector<Clock> estimate_clocks(Ranks ranks, const Matching& matching);

}  // namespace laptime
