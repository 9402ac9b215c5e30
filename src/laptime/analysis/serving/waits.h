// Tells a server's wait for a request from a stall. A stall holds up requests, and a wait does not.
#pragma once

#include "laptime/analysis/rank/markers.h"

namespace laptime {

/// A pause that may be a wait for a request is at least this long, and this many usual pauses.
constexpr Nanos kMinRequestWait = 2ms;
constexpr int kMinUsualPauses = 10;

/// `pauses` has the longest stretch without a call after each step but the last. Returns, for each,
/// whether the server then had no request.
std::vector<bool> find_waits(const Trace& trace, const Links& links, const Markers& markers,
                             std::span<const Interval> pauses);

}  // namespace laptime
