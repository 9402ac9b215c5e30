// Searches text 32 bytes at a time, with the vectors that every 64-bit processor has. A search
// reads past what it finds, so the text must be followed by NULs, as `TextBlock::pad` leaves it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace laptime::json {

/// Comparing two of these sets every bit of each byte for which the comparison holds. The bytes are
/// signed, so those beyond ASCII are negative.
using ByteVector = signed char __attribute__((vector_size(16)));

constexpr std::size_t kSearchWidth = 2 * sizeof(ByteVector);

inline ByteVector load_vector(const char* at) {
  ByteVector bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

/// Returns a bit for each byte of a comparison's result, the first byte's lowest.
inline std::uint32_t bits_of(ByteVector flags) {
#ifdef __SSE2__
  return static_cast<std::uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(flags)));
#else
  // Each byte keeps a different bit, and the product adds up a word's bytes in its top one.
  using Words = std::uint64_t __attribute__((vector_size(16)));
  constexpr ByteVector kBits{1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
  const Words sums = (std::bit_cast<Words>(flags & kBits) * 0x0101010101010101U) >> 56U;
  return static_cast<std::uint32_t>(sums[0] | sums[1] << 8U);
#endif
}

/// Returns the first position from `at` on that `test` flags. `test` takes the position of a
/// vector, and must flag a NUL.
[[gnu::always_inline]] inline const char* find_flagged(const char* at, auto test) {
  for (;; at += kSearchWidth) {
    const std::uint32_t bits = bits_of(test(at)) | bits_of(test(at + sizeof(ByteVector))) << 16U;
    if (bits != 0) return at + std::countr_zero(bits);
  }
}

/// Skips the part of a string that needs no check: printable ASCII, but no quote or backslash.
[[gnu::always_inline]] inline const char* skip_plain_text(const char* at) {
  return find_flagged(at, [](const char* vector) {
    const ByteVector bytes = load_vector(vector);
    return (bytes < ' ') | (bytes == '"') | (bytes == '\\');
  });
}

/// Skips digits, points and minus signs, and the slash that lies between them in ASCII.
[[gnu::always_inline]] inline const char* skip_decimal(const char* at) {
  return find_flagged(at, [](const char* vector) {
    const ByteVector bytes = load_vector(vector);
    return (bytes < '-') | (bytes > '9');
  });
}

/// Skips JSON's white space.
[[gnu::always_inline]] inline const char* skip_white_space(const char* at) {
  if (*at > ' ') return at;
  return find_flagged(at, [](const char* vector) {
    const ByteVector bytes = load_vector(vector);
    return (bytes != ' ') & (bytes != '\n') & (bytes != '\r') & (bytes != '\t');
  });
}

/// Returns whether the text at `at` begins with `prefix`, which must hold no NUL. This also reads
/// up to kSearchWidth bytes past `prefix`.
[[gnu::always_inline]] inline bool has_prefix(const char* at, std::string_view prefix) {
  const auto same = [&](std::size_t offset) {
    return load_vector(at + offset) == load_vector(prefix.data() + offset);
  };
  constexpr std::uint32_t kAllSame = 0xFFFF;
  std::size_t offset = 0;
  for (; offset + kSearchWidth < prefix.size(); offset += kSearchWidth) {
    if (bits_of(same(offset) & same(offset + sizeof(ByteVector))) != kAllSame) return false;
  }
  const std::uint32_t last = bits_of(same(offset)) | bits_of(same(offset + sizeof(ByteVector)))
                                                         << 16U;
  return offset + static_cast<std::size_t>(std::countr_one(last)) >= prefix.size();
}

}  // namespace laptime::json
