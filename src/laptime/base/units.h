// Quantities as people read and type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// Formats a time with three significant digits in a fitting unit: "9.46 ms".
std::string format_time(Nanos time);
/// Formats a time as `format_time` does, but always with a sign: "+32.9 ms".
std::string format_change(Nanos change);
/// Formats a fraction as a percentage: 0.095 is "9.5%".
std::string format_percent(double fraction);
/// Formats a size in binary units: "64 MiB".
std::string format_bytes(double bytes);
/// Formats a mean count or a rate: "8", "0.4", "1250".
std::string format_number(double number);
/// Returns the present time, as "2026-01-31T23:59:59Z".
std::string utc_now();
/// Returns a count with its noun: "1 step", "5 steps".
std::string count_of(double count, std::string_view noun);

template <std::integral Count>
std::string count_of(Count count, std::string_view noun) {
  return count_of(static_cast<double>(count), noun);
}

/// A set of whole numbers, kept as closed ranges.
struct NumberSet {
  std::vector<std::pair<int, int>> ranges;

  [[nodiscard]] bool has(std::int64_t number) const;
};

/// Reads "0,2-5" or "3-". Throws for anything else.
NumberSet parse_number_set(std::string_view text);

/// Reads a whole number from `minimum` up. Throws for anything else.
int parse_count(const std::string& text, int minimum);

/// Reads "90", "90s", "500ms", "10m", "1h30m" or "1:30:00". Throws for anything else.
Nanos parse_duration(std::string_view text);

/// Reads "5%" or "5" as 0.05. Throws for anything else, and for "0.05", which could mean either.
double parse_percent(std::string_view text);

}  // namespace laptime
