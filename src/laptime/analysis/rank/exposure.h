// How the time of a device's collectives counts in its ledger, moment by moment.
#pragma once

#include <span>

#include "laptime/base/windows.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

/// The curve is exact at every start and end of `calls`. Between them it is exact too, except that
/// the shortest of very many gaps in `compute` are smeared, to keep it small.
std::vector<Exposure> exposure_curve(std::span<const Interval> calls, const Windows& compute,
                                     const Windows& steady);

}  // namespace laptime
