// Parses decimal digits eight at a time, as the bytes of one word. A loop over them would cost a
// mispredicted branch whenever their count changed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace laptime::json {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kDigitsPerWord = 8;
constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// Returns the last eight characters of `text`, with the last in the top byte. A digit's byte holds
/// its value, and any other is above 9. Shorter text, which must not be empty, gets leading zeros.
[[gnu::always_inline]] inline std::uint64_t last_digits(std::string_view text) {
  // Returns `count` characters, in the place that they have in the result.
  const auto part = [&](std::size_t at, std::size_t count) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, count);
    word ^= '0' * kEachByte >> 8 * (kDigitsPerWord - count);
    return word << 8 * (kDigitsPerWord - (text.size() - at));
  };
  if (text.size() >= 8) return part(text.size() - 8, 8);
  if (text.size() >= 4) return part(0, 4) | part(text.size() - 4, 4);
  return part(0, 1) | part(text.size() / 2, 1) | part(text.size() - 1, 1);
}

inline bool are_digits(std::uint64_t word) {
  // If a byte is above 9, either it or its sum with 0x76 has the top bit set.
  return ((word | (word + 0x76 * kEachByte)) & (0x80 * kEachByte)) == 0;
}

inline std::int64_t value_of_digits(std::uint64_t word) {
  // Neighbours are joined into numbers of two digits, then four, then eight.
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FFU;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFFU;
  return static_cast<std::int64_t>((word * 10000 + (word >> 32U)) & 0xFFFFFFFFU);
}

/// Parses one to sixteen digits. Returns -1 for any other text.
[[gnu::always_inline]] inline std::int64_t parse_digits(std::string_view text) {
  if (text.empty() || text.size() > 2 * kDigitsPerWord) return -1;
  const std::uint64_t low = last_digits(text);
  if (text.size() <= kDigitsPerWord) return are_digits(low) ? value_of_digits(low) : -1;
  const std::uint64_t high = last_digits(text.substr(0, text.size() - kDigitsPerWord));
  if (!are_digits(high) || !are_digits(low)) return -1;
  return value_of_digits(high) * 100'000'000 + value_of_digits(low);
}

}  // namespace laptime::json
