// Parses the times of a Chrome trace, which are decimal microseconds with more digits than a double
// holds.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/base/time.h"
#include "laptime/readers/json/digits.h"

namespace laptime::json {

/// Converts a JSON number of microseconds to the nearest nanosecond. Returns nothing if the text is
/// not a number, or the time is not strictly between kEarliestTime and kLatestTime.
/// Decimals beyond the precision of 64 bits are ignored.
std::optional<Nanos> parse_any_microseconds(std::string_view text);

/// Does the same, and is quick for the form that profilers write: digits, and up to three decimals.
[[gnu::always_inline]] inline std::optional<Nanos> parse_microseconds(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::uint64_t last_four = last_digits(text) >> 32U;
  const auto is_point = [&](std::size_t decimals) -> std::size_t {
    return (last_four >> 8 * (3 - decimals) & 0xFFU) == ('.' ^ '0') ? 1 : 0;
  };
  // Trailing zeros are often left out, so a branch on the number of decimals would be mispredicted.
  const std::size_t decimals = std::max({is_point(1), 2 * is_point(2), 3 * is_point(3)});
  const std::size_t fraction_size = decimals + std::min<std::size_t>(decimals, 1);
  const std::int64_t whole = parse_digits({text.data(), text.size() - fraction_size});
  const std::uint64_t fraction = last_four >> 8 * (4 - decimals);
  if (whole < 0 || whole >= kLatestTime / 1us || !are_digits(fraction)) {
    return parse_any_microseconds(text);
  }
  return whole * 1us + Nanos{value_of_digits(fraction << 40U)};
}

}  // namespace laptime::json
