#include "laptime/base/units.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The least numbers that round up to two, three and four digits before the point.
constexpr double kRoundsToTen = 9.995;
constexpr double kRoundsToHundred = 99.95;
constexpr double kRoundsToThousand = 999.5;

std::string three_significant_digits(double value) {
  const double size = std::abs(value);
  if (size >= kRoundsToHundred) return fmt::format("{:.0f}", value);
  if (size >= kRoundsToTen) return fmt::format("{:.1f}", value);
  return fmt::format("{:.2f}", value);
}

/// Reads "1:30:00" as nanoseconds.
std::optional<double> parse_clock_duration(const std::vector<std::string_view>& parts) {
  double total = 0;
  for (const std::string_view part : parts) {
    const std::optional<double> number = parse_number<double>(part);
    if (!number) return std::nullopt;
    total = total * 60 + *number * 1e9;
  }
  return total;
}

std::optional<double> nanoseconds_in_unit(const std::string& unit) {
  if (unit == "ms") return 1e6;
  if (unit.empty() || unit == "s" || unit == "sec") return 1e9;
  if (unit == "m" || unit == "min") return 60e9;
  if (unit == "h") return 3600e9;
  if (unit == "d") return 86400e9;
  return std::nullopt;
}

/// Reads "90", "500ms" or "1h30m" as nanoseconds.
std::optional<double> parse_unit_duration(std::string_view text) {
  double total = 0;
  while (!text.empty()) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    text.remove_prefix(digits.size());
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(unit.size());
    const std::optional<double> number = parse_number<double>(digits);
    const std::optional<double> scale = nanoseconds_in_unit(lower_case(trim(unit)));
    if (!number || !scale) return std::nullopt;
    if (total > 0 && unit.empty()) return std::nullopt;  // "1h30" could mean minutes or seconds
    total += *number * *scale;
  }
  return total;
}

}  // namespace

std::string format_time(Nanos time) {
  double value = to_double(time);
  if (time == 0ns) return "0";
  if (std::abs(value) < 1000) return fmt::format("{} ns", time.count());
  for (const char* unit : {"µs", "ms"}) {
    value /= 1000;
    if (std::abs(value) < kRoundsToThousand) return three_significant_digits(value) + " " + unit;
  }
  return three_significant_digits(value / 1000) + " s";
}

std::string format_change(Nanos change) {
  return (change > 0ns ? "+" : "") + format_time(change);
}

std::string format_percent(double fraction) {
  // With one decimal, these round to 10.0 and to 0.0. The second must not be shown as "-0.0".
  constexpr double kMinWithoutDecimal = 9.95;
  constexpr double kMinNotZero = 0.05;
  constexpr double kWholeTolerance = 1e-9;  // 0.07 * 100 is not exactly 7
  double percent = fraction * 100;
  const bool is_whole = std::abs(percent - std::round(percent)) < kWholeTolerance;
  const int decimals = is_whole || std::abs(percent) >= kMinWithoutDecimal ? 0 : 1;
  if (std::abs(percent) < kMinNotZero) percent = 0;
  return fmt::format("{:.{}f}%", percent, decimals);
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; std::abs(bytes) >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return format_number(bytes) + " " + kUnits[unit];
}

std::string format_number(double number) {
  if (std::abs(number) >= kRoundsToHundred) return fmt::format("{:.0f}", number);
  return fmt::format("{:.3g}", number);
}

std::string utc_now() {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
}

std::string count_of(double count, std::string_view noun) {
  const std::string number = format_number(count);
  return fmt::format("{} {}{}", number, noun, number == "1" ? "" : "s");
}

bool NumberSet::has(std::int64_t number) const {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= number && number <= range.second; });
}

NumberSet parse_number_set(std::string_view text) {
  NumberSet set;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const std::optional<int> first = parse_number<int>(trim(ends.front()));
    std::optional<int> last = std::numeric_limits<int>::max();
    if (!trim(ends.back()).empty()) last = parse_number<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *last < *first) {
      throw Error(fmt::format("'{}' is not a list of numbers such as 0,2-5", text));
    }
    set.ranges.emplace_back(*first, *last);
  }
  return set;
}

int parse_count(const std::string& text, int minimum) {
  const std::optional<int> count = parse_number<int>(trim(text));
  if (!count || *count < minimum) {
    throw Error(fmt::format("'{}' is not a whole number from {} up", text, minimum));
  }
  return *count;
}

Nanos parse_duration(std::string_view text) {
  const std::vector<std::string_view> parts = split(trim(text), ':');
  std::optional<double> total;
  if (parts.size() == 3) {
    total = parse_clock_duration(parts);
  } else {
    total = parse_unit_duration(trim(text));
  }
  if (total && *total > 0) return to_nanos(*total);
  throw Error(fmt::format("'{}' is not a time such as 90s, 10m, 1h30m or 1:30:00", text));
}

double parse_percent(std::string_view text) {
  std::string_view digits = trim(text);
  const bool has_sign = digits.ends_with('%');
  if (has_sign) digits = trim(digits.substr(0, digits.size() - 1));
  const std::optional<double> percent = parse_number<double>(digits);
  if (!percent || !std::isfinite(*percent) || *percent < 0) {
    throw Error(fmt::format("'{}' is not a percentage; write one as 5% or 2.5%", text));
  }
  if (!has_sign && *percent > 0 && *percent < 1) {
    throw Error(fmt::format("'{0}' could mean {0}% or {1:g}%; write it with a % sign", digits,
                            *percent * 100));
  }
  return *percent / 100;
}

}  // namespace laptime
