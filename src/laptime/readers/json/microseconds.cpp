#include "laptime/readers/json/microseconds.h"

#include <bit>
#include <cstdint>
#include <cstring>

#include "laptime/base/text.h"

namespace laptime::json {
namespace {

constexpr std::uint64_t kFull = 1'000'000'000'000'000'000;  // has no room for another digit

/// `digits` times ten to the `exponent`, to the nearest whole; the largest number if it overflows.
std::uint64_t scaled(std::uint64_t digits, std::int64_t exponent) {
  for (; exponent < 0 && digits > 0; ++exponent) digits = (digits + (exponent == -1 ? 5 : 0)) / 10;
  for (; exponent > 0 && digits > 0; --exponent) {
    if (digits >= kFull) return UINT64_MAX;
    digits *= 10;
  }
  return digits;
}

/// The value of eight digits, all at once; nothing if any is not a digit.
std::optional<std::uint64_t> eight_digits(std::string_view text) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t word = 0;
  if (text.size() < sizeof word || std::endian::native != std::endian::little) return std::nullopt;
  std::memcpy(&word, text.data(), sizeof word);
  word ^= '0' * kEachByte;
  if (((word | (word + 0x76 * kEachByte)) & (0x80 * kEachByte)) != 0) return std::nullopt;
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FFU;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFFU;
  return (word * 10000 + (word >> 32U)) & 0xFFFFFFFFU;
}

/// The form that profilers write, with three decimals, if it is too short to be out of range.
std::optional<Nanos> parse_usual(std::string_view text) {
  if (text.size() < 5 || text.size() > 19 || text[text.size() - 4] != '.') return std::nullopt;
  const std::optional<std::uint64_t> leading = eight_digits(text);
  std::uint64_t digits = leading.value_or(0);
  bool valid = true;
  const auto add = [&](char c) {
    valid &= is_digit(c);
    digits = digits * 10 + static_cast<unsigned char>(c - '0');
  };
  for (std::size_t at = leading ? 8 : 0; at < text.size() - 4; ++at) add(text[at]);
  for (const std::size_t back : {3U, 2U, 1U}) add(text[text.size() - back]);
  return valid ? std::optional(Nanos{static_cast<Nanos::rep>(digits)}) : std::nullopt;
}

std::optional<Nanos> parse_any(std::string_view text) {
  const bool negative = consume(text, "-");
  const std::optional<std::uint64_t> leading = eight_digits(text);
  std::uint64_t digits = leading.value_or(0);
  std::int64_t exponent = 3;  // of ten, from digits to nanoseconds
  std::size_t at = leading ? 8 : 0;
  for (; at < text.size() && is_digit(text[at]); ++at) {
    if (digits >= kFull) return std::nullopt;
    digits = digits * 10 + static_cast<unsigned>(text[at] - '0');
  }
  if (at == 0) return std::nullopt;
  if (at < text.size() && text[at] == '.') {
    for (++at; at < text.size() && is_digit(text[at]); ++at) {
      if (digits >= kFull) continue;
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

}  // namespace

std::optional<Nanos> parse_microseconds(std::string_view text) {
  const std::optional<Nanos> usual = parse_usual(text);
  return usual ? usual : parse_any(text);
}

}  // namespace laptime::json
