// The exact scan: finds where one JSON value ends, and repairs the bad text that profilers write.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace laptime::json {

constexpr std::size_t kDeepestNesting = 256;

/// What may follow a value, which is how a repair is known to be right.
enum class Place {
  kEvent,   ///< An element of the array of events.
  kHeader,  ///< A member of the top-level object.
};

struct Scanned {
  enum class Status { kComplete, kCutOff, kInvalid, kTooDeep };
  Status status = Status::kInvalid;
  std::size_t size = 0;                 ///< Of the value in the input, when it is complete.
  std::optional<std::string> repaired;  ///< Valid JSON for it, if the input was not.
};

/// Scans the value at the front of `text`. `more` says that further text may arrive: the result is
/// then kCutOff if that text could change it, so it never depends on where a stream was cut.
///
/// Repaired: bare quotes, bare backslashes, control characters and invalid UTF-8 in strings;
/// missing values; stray commas. Bare words such as `inf` pass as they are.
Scanned scan_value(std::string_view text, Place place, bool more);

/// Whether `text` is one value that needs no repair, `depth` levels into an event.
bool is_well_formed(std::string_view text, std::size_t depth);

/// Whether every backslash in `text` begins an escape that stands for a character.
bool has_valid_escapes(std::string_view text);

/// Whether `c` can be part of a number or a bare word.
inline bool is_bare(char c) {
  static constexpr auto kBare = [] {
    std::array<bool, 256> bare{};
    for (std::size_t code = '!'; code <= '~'; ++code) bare[code] = true;
    for (const char mark : std::string_view("\"\\,:[]{}")) {
      bare[static_cast<unsigned char>(mark)] = false;
    }
    return bare;
  }();
  return kBare[static_cast<unsigned char>(c)];
}

struct Resumption {
  std::size_t skipped;  ///< Bytes that hold no boundary.
  bool found;           ///< Whether one follows them.
};

/// After text that is beyond repair: looks for where the next event begins, or the events end.
Resumption find_resumption(std::string_view text, bool more);

}  // namespace laptime::json
