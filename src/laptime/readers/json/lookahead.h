// Judges from the text ahead whether a position is a plausible boundary in a Chrome trace. The
// exact scan uses it to choose between repairs, and to find the next event after damage.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "laptime/base/text.h"

namespace laptime::json {

/// A cursor that remembers whether it reached the end of its text, since more text could then have
/// changed an answer. Each question consumes the text that it looks at.
class Lookahead {
 public:
  explicit Lookahead(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool reached_end() const { return reached_end_; }

  bool at_end() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
    if (rest_.empty()) reached_end_ = true;
    return rest_.empty();
  }

  bool take(char c) { return !at_end() && consume(rest_, {&c, 1}); }

  /// Consumes `"key":` and returns the key. Returns empty text if there is no key here.
  std::string_view take_key() {
    constexpr std::size_t kMaxKeyBytes = 64;  // far longer than any key of a trace's own structure
    if (!take('"')) return {};
    const std::size_t size = rest_.substr(0, kMaxKeyBytes).find('"');
    if (size == std::string_view::npos) {
      if (rest_.size() < kMaxKeyBytes) reached_end_ = true;
      return {};
    }
    const std::string_view key = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    if (!take(':')) return {};
    return key;
  }

  bool event_begins() {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"ph", "cat", "name", "pid", "tid", "ts", "dur", "args", "id", "bp", "s"});
    return take('{') && (take('}') || std::ranges::find(kKeys, take_key()) != kKeys.end());
  }

  /// Returns whether the top-level object continues or ends here.
  bool header_continues() {
    if (take(',')) return !take_key().empty() || reached_end_;
    take('}');
    return at_end();
  }

  /// Returns whether the array of events continues or ends here.
  bool events_continue() {
    const bool comma = take(',');
    if (take(']')) return header_continues();
    return at_end() || (comma && (event_begins() || reached_end_));
  }

  /// Returns whether a `]` that was just consumed surely closed the array of events, and not an
  /// array inside an event.
  bool footer_begins(bool text_ends_file) {
    constexpr auto kKeys =
        std::to_array<std::string_view>({"traceName", "displayTimeUnit", "baseTimeNanoseconds",
                                         "schemaVersion", "deviceProperties", "distributedInfo"});
    if (take(',')) return std::ranges::find(kKeys, take_key()) != kKeys.end();
    take('}');
    return text_ends_file && at_end();
  }

  /// Returns whether the next key is one that only the trace's own structure would have.
  bool structural_key() {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"ph", "cat", "pid", "tid", "ts", "dur", "args", "traceEvents"});
    return std::ranges::find(kKeys, take_key()) != kKeys.end();
  }

 private:
  std::string_view rest_;
  bool reached_end_ = false;
};

}  // namespace laptime::json
