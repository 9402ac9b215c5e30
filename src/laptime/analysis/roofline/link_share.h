// How close a job's collectives come to what its links were measured to do.
#pragma once

#include "laptime/analysis/roofline/roofline.h"

namespace laptime {

/// Returns the traffic's bus bandwidth over the best that `laptime bench` measured for the same
/// collective, if both are known.
std::optional<double> link_share(const CollectiveTraffic& traffic, const Roofline& roofline);

}  // namespace laptime
