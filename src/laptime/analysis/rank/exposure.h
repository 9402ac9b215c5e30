// Measures how much of a device's collectives is exposed, that is, not hidden under compute, as a
// curve over time. With it, the ledger time of any part of a call can be worked out later.
#pragma once

#include <span>

#include "laptime/base/interval_set.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

/// The curve is exact at every start and end of `calls`. Between them it is exact too, except that
/// the shortest of very many gaps in `compute` are averaged, to keep the curve small.
std::vector<Exposure> exposure_curve(std::span<const Interval> calls, const IntervalSet& compute,
                                     const IntervalSet& steady);

}  // namespace laptime
