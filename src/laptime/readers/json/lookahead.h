// Judges, from the text ahead, whether a spot is a plausible boundary in a Chrome trace.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "laptime/base/text.h"

namespace laptime::json {

/// A cursor that remembers whether any answer depended on where the text ends.
class Lookahead {
 public:
  explicit Lookahead(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool met_end() const { return met_end_; }

  bool at_end() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
    met_end_ = met_end_ || rest_.empty();
    return rest_.empty();
  }

  bool take(char c) { return !at_end() && consume(rest_, {&c, 1}); }

  /// Takes `"key":` and returns the key; else returns nothing.
  std::string_view take_key() {
    constexpr std::size_t kLongestKey = 64;
    if (!take('"')) return {};
    const std::size_t size = rest_.substr(0, kLongestKey).find('"');
    if (size == std::string_view::npos) {
      met_end_ = met_end_ || rest_.size() < kLongestKey;
      return {};
    }
    const std::string_view key = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return take(':') ? key : std::string_view{};
  }

  bool event_begins() {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"ph", "cat", "name", "pid", "tid", "ts", "dur", "args", "id", "bp", "s"});
    return take('{') && (take('}') || std::ranges::find(kKeys, take_key()) != kKeys.end());
  }

  /// Whether the top-level object goes on or ends here.
  bool header_goes_on() {
    if (take(',')) return !take_key().empty() || met_end_;
    take('}');
    return at_end();
  }

  /// Whether the array of events goes on or ends here.
  bool events_go_on() {
    const bool comma = take(',');
    if (take(']')) return header_goes_on();
    return at_end() || (comma && (event_begins() || met_end_));
  }

  /// Whether a `]` just taken surely closed the events, and not an array inside one of them.
  bool footer_begins(bool text_ends_file) {
    constexpr auto kKeys =
        std::to_array<std::string_view>({"traceName", "displayTimeUnit", "baseTimeNanoseconds",
                                         "schemaVersion", "deviceProperties", "distributedInfo"});
    if (take(',')) return std::ranges::find(kKeys, take_key()) != kKeys.end();
    take('}');
    return text_ends_file && at_end();
  }

  /// Whether a key stands here that only the trace's own structure would hold.
  bool structural_key() {
    constexpr auto kKeys = std::to_array<std::string_view>(
        {"ph", "cat", "pid", "tid", "ts", "dur", "args", "traceEvents"});
    return std::ranges::find(kKeys, take_key()) != kKeys.end();
  }

 private:
  std::string_view rest_;
  bool met_end_ = false;
};

}  // namespace laptime::json
