// Quick hashes, none of them cryptographic. They are stored, so they must be the same in every
// release.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace laptime {

std::uint64_t hash_text(std::string_view text);

/// Returns that hash as sixteen hexadecimal digits.
std::string fingerprint_of(std::string_view text);

/// Hashes two numbers into one.
constexpr std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a * 0x100000001B3U + b + 1) * 0x9E3779B97F4A7C15U;
  return product ^ (product >> 29U);
}

}  // namespace laptime
