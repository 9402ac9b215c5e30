#include "laptime/readers/json/microseconds.h"

#include <cstdint>

#include "laptime/base/text.h"

namespace laptime::json {
namespace {

// From this value on, one more decimal digit could overflow.
constexpr std::uint64_t kMaxDigitsValue = 1'000'000'000'000'000'000;

/// Returns `digits` times ten to the `exponent`, rounded to the nearest integer, or the largest
/// integer if that overflows.
std::uint64_t scaled(std::uint64_t digits, std::int64_t exponent) {
  for (; exponent < 0 && digits > 0; ++exponent) {
    if (exponent == -1) digits += 5;  // the last division rounds
    digits /= 10;
  }
  for (; exponent > 0 && digits > 0; --exponent) {
    if (digits >= kMaxDigitsValue) return UINT64_MAX;
    digits *= 10;
  }
  return digits;
}

}  // namespace

std::optional<Nanos> parse_any_microseconds(std::string_view text) {
  const bool negative = consume(text, "-");
  std::uint64_t digits = 0;
  std::int64_t exponent = 3;  // of ten, from digits to nanoseconds
  std::size_t at = 0;
  for (; at < text.size() && is_digit(text[at]); ++at) {
    if (digits >= kMaxDigitsValue) return std::nullopt;
    digits = digits * 10 + static_cast<unsigned>(text[at] - '0');
  }
  if (at == 0) return std::nullopt;
  if (at < text.size() && text[at] == '.') {
    for (++at; at < text.size() && is_digit(text[at]); ++at) {
      if (digits >= kMaxDigitsValue) continue;
      digits = digits * 10 + static_cast<unsigned>(text[at] - '0');
      --exponent;
    }
  }
  if (std::string_view rest = text.substr(at); !rest.empty()) {
    if (!consume(rest, "e") && !consume(rest, "E")) return std::nullopt;
    consume(rest, "+");
    const auto written = parse_number<std::int16_t>(rest);
    if (!written) return std::nullopt;
    exponent += *written;
  }
  digits = scaled(digits, exponent);
  const Nanos limit = negative ? -kEarliestTime : kLatestTime;
  if (digits >= static_cast<std::uint64_t>(limit.count())) return std::nullopt;
  const Nanos size{static_cast<Nanos::rep>(digits)};
  return negative ? -size : size;
}

}  // namespace laptime::json
