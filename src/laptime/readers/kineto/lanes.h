// Turns process and thread ids into lanes, devices and ranks.
#pragma once

#include <vector>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/kineto/details.h"

namespace laptime::kineto {

/// Gives the rows of `all`, whose lanes refer to `lane_keys`, their lanes and devices, numbered in
/// an order that does not depend on the file's. A file merged from several ranks, whose events
/// carry a `rank` argument, gives a Trace for each.
std::vector<Trace> split_by_rank(Trace all, const Pool<LaneId, char, std::string_view>& lane_keys,
                                 const Header& header);

}  // namespace laptime::kineto
