#include "laptime/readers/json/microseconds.h"

#include <bit>
#include <cstdint>
#include <cstring>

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

/// Parses the first eight characters of `text` at once, as the bytes of one word. Returns nothing
/// if any of them is not a digit.
std::optional<std::uint64_t> eight_digits(std::string_view text) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t word = 0;
  if (text.size() < sizeof word || std::endian::native != std::endian::little) return std::nullopt;
  std::memcpy(&word, text.data(), sizeof word);
  // A digit's byte becomes its value. Any other byte is then above 9, so either it or its sum with
  // 0x76 has the top bit set.
  word ^= '0' * kEachByte;
  if (((word | (word + 0x76 * kEachByte)) & (0x80 * kEachByte)) != 0) return std::nullopt;
  // Neighbours are joined into numbers of two digits, then four, then eight.
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FFU;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFFU;
  return (word * 10000 + (word >> 32U)) & 0xFFFFFFFFU;
}

/// The fast path, for the form that profilers write: digits, a point and exactly three decimals.
/// Without its point, that is the number of nanoseconds.
std::optional<Nanos> parse_usual(std::string_view text) {
  constexpr std::size_t kFractionSize = 4;  // the point and the decimals
  constexpr std::size_t kMaxSize = 19;      // longer text could be out of range
  if (text.size() <= kFractionSize || text.size() > kMaxSize) return std::nullopt;
  const std::size_t point = text.size() - kFractionSize;
  if (text[point] != '.') return std::nullopt;
  const std::optional<std::uint64_t> leading = eight_digits(text);
  std::uint64_t digits = leading.value_or(0);
  bool valid = true;
  const auto add = [&](char c) {
    valid &= is_digit(c);
    digits = digits * 10 + static_cast<unsigned char>(c - '0');
  };
  for (std::size_t at = leading ? 8 : 0; at < point; ++at) add(text[at]);
  add(text[point + 1]);
  add(text[point + 2]);
  add(text[point + 3]);
  if (!valid) return std::nullopt;
  return Nanos{static_cast<Nanos::rep>(digits)};
}

/// Parses any JSON number. Decimals beyond the precision of 64 bits are ignored.
std::optional<Nanos> parse_axis_value(std::string_view text) {
  const bool negative = consume(text, "-");
  const std::optional<std::uint64_t> leading = eight_digits(text);
  std::uint64_t digits = leading.value_or(0);
  std::int64_t exponent = 3;  // of ten, from digits to nanoseconds
  std::size_t at = leading ? 8 : 0;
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

}  // namespace

std::optional<Nanos> parse_microseconds(std::string_view text) {
  if (const std::optional<Nanos> usual = parse_usual(text)) return usual;
  return parse_axis_value(text);
}

}  // namespace laptime::json
