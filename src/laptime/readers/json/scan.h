// The exact scan: finds where one JSON value ends, and repairs the invalid text that profilers
// write.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace laptime::json {

/// Where a value stands. That decides what may follow it, which is how a repair is checked.
enum class ValuePlace {
  kEvent,   ///< An element of the array of events.
  kHeader,  ///< A member of the top-level object.
};

struct ScanResult {
  enum class Status { kComplete, kCutOff, kInvalid, kTooDeep };
  Status status = Status::kInvalid;
  std::size_t size = 0;                 ///< The value's bytes in the input, when it is complete.
  std::optional<std::string> repaired;  ///< Valid JSON for the value, if the input was not valid.

  /// Returns a complete value as valid JSON. `input` is the text that was scanned.
  [[nodiscard]] std::string_view valid_json(std::string_view input) const {
    if (repaired) return *repaired;
    return input.substr(0, size);
  }
};

/// Scans the value at the front of `text`. `more` says that further text may arrive: the result is
/// then kCutOff if that text could change it, so it never depends on where a stream was cut.
///
/// It repairs unescaped quotes and backslashes, control characters and invalid UTF-8 in strings,
/// missing values, and stray commas. Bare words such as `inf` are left as they are.
ScanResult scan_value(std::string_view text, ValuePlace place, bool more);

struct ResumePoint {
  std::size_t skipped;  ///< The number of bytes that hold no boundary.
  bool found;           ///< Whether a boundary follows those bytes.
};

/// Looks for where the next event begins, or the events end, after text that is beyond repair.
ResumePoint find_resume_point(std::string_view text, bool more);

}  // namespace laptime::json
