// Quantities as people read and type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// Three significant digits in a fitting unit: "9.46 ms".
std::string format_time(Nanos time);
/// The same with a sign: "+32.9 ms".
std::string format_change(Nanos change);
/// 0.095 is "9.5%".
std::string format_percent(double fraction);
/// Binary units: "64 MiB".
std::string format_bytes(double bytes);
/// A mean count, or a rate: "8", "0.4", "1250".
std::string format_number(double number);
/// The present, as "2026-01-31T23:59:59Z".
std::string utc_now();
/// "1 step", "5 steps".
std::string count_of(double count, std::string_view noun);

template <std::integral Count>
std::string count_of(Count count, std::string_view noun) {
  return count_of(static_cast<double>(count), noun);
}

/// Whole numbers, as a list of closed ranges.
struct NumberSet {
  std::vector<std::pair<int, int>> ranges;

  [[nodiscard]] bool has(std::int64_t number) const;
};

/// Reads "0,2-5" or "3-". Throws for anything else.
NumberSet parse_number_set(std::string_view text);

/// A whole number from `least` up. Throws for anything else.
int parse_count(const std::string& text, int least);

/// Reads "90", "90s", "500ms", "10m", "1h30m" or "1:30:00". Throws for anything else.
Nanos parse_duration(std::string_view text);

/// Reads "5%" or "5" as 0.05. Throws for anything else, and for "0.05", which could mean either.
double parse_percent(std::string_view text);

}  // namespace laptime
