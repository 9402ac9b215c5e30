// Parses the times of a Chrome trace, which are decimal microseconds with more digits than a double
// holds.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/base/time.h"

namespace laptime::json {

/// Converts a JSON number of microseconds to the nearest nanosecond. Returns nothing if the text is
/// not a number, or the time is not strictly between kEarliestTime and kLatestTime.
std::optional<Nanos> parse_microseconds(std::string_view text);

}  // namespace laptime::json
