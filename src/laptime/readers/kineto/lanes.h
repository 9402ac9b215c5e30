// Turns process and thread ids into lanes, devices and ranks.
#pragma once

#include <vector>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/kineto/details.h"

namespace laptime::kineto {

/// Gives the rows of `all` their final lanes and devices, which are numbered in an order that does
/// not depend on the file's. On entry, the rows' LaneIds refer to `lane_keys`. A file that was
/// merged from several ranks, whose events carry a `rank` argument, gives a Trace for each rank.
std::vector<Trace> split_by_rank(Trace all, const Pool<LaneId, char, std::string_view>& lane_keys,
                                 const Header& header);

}  // namespace laptime::kineto
