// Chrome traces give times as decimal microseconds, with more digits than a double holds.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/base/time.h"

namespace laptime::json {

/// A JSON number of microseconds to the nearest nanosecond. Nothing if it is no number, or is not
/// strictly between kEarliestTime and kLatestTime.
std::optional<Nanos> parse_microseconds(std::string_view text);

}  // namespace laptime::json
