#include "laptime/base/units.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  if (size >= 99.95) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : 2);
}

}  // namespace

std::string format_time(Nanos time) {
  double value = to_double(time);
  if (std::abs(value) < 1000) return time == 0ns ? "0" : fmt::format("{} ns", time.count());
  for (const char* unit : {"µs", "ms"}) {
    value /= 1000;
    if (std::abs(value) < 999.5) return three_digits(value) + " " + unit;
  }
  return three_digits(value / 1000) + " s";
}

std::string format_change(Nanos change) {
  return (change > 0ns ? "+" : "") + format_time(change);
}

std::string format_percent(double fraction) {
  const double percent = fraction * 100;
  const bool whole = std::abs(percent) >= 9.95 || std::abs(percent - std::round(percent)) < 1e-9;
  return fmt::format("{:.{}f}%", std::abs(percent) < 0.05 ? 0.0 : percent, whole ? 0 : 1);
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; std::abs(bytes) >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return format_number(bytes) + " " + kUnits[unit];
}

std::string format_number(double number) {
  return std::abs(number) >= 99.95 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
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
    const std::optional<int> last = trim(ends.back()).empty()
                                        ? std::numeric_limits<int>::max()
                                        : parse_number<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || last < first) {
      throw Error(fmt::format("'{}' is not a list of numbers such as 0,2-5", text));
    }
    set.ranges.emplace_back(*first, *last);
  }
  return set;
}

int parse_count(const std::string& text, int least) {
  const std::optional<int> count = parse_number<int>(trim(text));
  if (!count || *count < least) {
    throw Error(fmt::format("'{}' is not a whole number from {} up", text, least));
  }
  return *count;
}

Nanos parse_duration(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"", 1e9},
                                                                              {"ms", 1e6},
                                                                              {"s", 1e9},
                                                                              {"sec", 1e9},
                                                                              {"m", 60e9},
                                                                              {"min", 60e9},
                                                                              {"h", 3600e9},
                                                                              {"d", 86400e9}});
  const auto refusal = [&] {
    return Error(fmt::format("'{}' is not a time such as 90s, 10m, 1h30m or 1:30:00", text));
  };
  double total = 0;
  if (const std::vector<std::string_view> parts = split(trim(text), ':'); parts.size() == 3) {
    for (const std::string_view part : parts) {
      total = total * 60 + parse_number<double>(part).value_or(std::nan("")) * 1e9;
    }
  } else {
    for (std::string_view rest = trim(text); !rest.empty();) {
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
      const std::string_view unit =
          rest.substr(digits.size(), rest.substr(digits.size()).find_first_of("0123456789"));
      const auto* known = std::ranges::find(kUnits, lower_case(trim(unit)),
                                            [](auto& entry) { return entry.first; });
      if (known == kUnits.end() || digits.empty() || (total > 0 && unit.empty())) throw refusal();
      total += parse_number<double>(digits).value_or(std::nan("")) * known->second;
      rest.remove_prefix(digits.size() + unit.size());
    }
  }
  if (!(total > 0)) throw refusal();
  return to_nanos(total);
}

double parse_percent(std::string_view text) {
  std::string_view digits = trim(text);
  const bool marked = digits.ends_with('%');
  if (marked) digits = trim(digits.substr(0, digits.size() - 1));
  const std::optional<double> percent = parse_number<double>(digits);
  if (!percent || !std::isfinite(*percent) || *percent < 0) {
    throw Error(fmt::format("'{}' is not a percentage; write one as 5% or 2.5%", text));
  }
  if (!marked && *percent > 0 && *percent < 1) {
    throw Error(fmt::format("'{0}' could mean {0}% or {1:g}%; write it with a % sign", digits,
                            *percent * 100));
  }
  return *percent / 100;
}

}  // namespace laptime
