// The limits and small rules of syntax that all the readers of JSON share.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace laptime::json {

/// A value is held in memory whole, so this stops an unclosed string from using all of it. No
/// profiler writes an event anywhere near as large.
constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20U;

/// Parsers recurse into containers, so this protects the stack. Real traces nest a few levels.
constexpr std::size_t kMaxNesting = 256;

constexpr const char* kTruncatedMessage =
    "the file is cut short; the events before the cut were read";

constexpr std::array<bool, 256> make_bare_table() {
  std::array<bool, 256> bare{};
  for (std::size_t code = '!'; code <= '~'; ++code) bare[code] = true;
  for (const char mark : std::string_view("\"\\,:[]{}")) {
    bare[static_cast<unsigned char>(mark)] = false;
  }
  return bare;
}

/// Returns whether `c` can be part of a number or of a bare (unquoted) word such as `inf`.
inline bool is_bare(char c) {
  static constexpr std::array<bool, 256> kBare = make_bare_table();
  return kBare[static_cast<unsigned char>(c)];
}

/// Returns "7" for "7.0". A trace that has been through a data frame writes its integers so.
inline std::string_view strip_point_zero(std::string_view number) {
  if (number.ends_with(".0")) number.remove_suffix(2);
  return number;
}

}  // namespace laptime::json
