// Parses the outer structure of a Chrome trace from text that arrives in arbitrary pieces.
//
// This is the slow but exact path. A state machine holds one event or header value at a time, has
// `scan_value` find its end and repair it, and passes it on as valid JSON. After damage that cannot
// be repaired, it skips to the next event.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "laptime/base/warning.h"
#include "laptime/readers/json/scan.h"

namespace laptime::json {

/// Throws if the file is not a trace, or a value is too large or too deeply nested. Other damage is
/// counted, and reported by `warnings`.
class Document {
 public:
  struct Handlers {
    std::function<void(std::string_view key, std::string_view value)> header;
    std::function<bool(std::string_view event)> event;  ///< Returns whether it could be parsed.
  };

  explicit Document(Handlers handlers) : handlers_(std::move(handlers)) {}

  void feed(std::string_view text);
  /// Must be called at the end of the stream.
  void finish();

  /// Returns whether all the text so far was consumed, and an event comes next.
  [[nodiscard]] bool awaits_event() const { return state_ == State::kEvents && pending_.empty(); }
  /// Accounts for whole events that were read without this class.
  void skip_parsed(std::size_t bytes) { offset_ += bytes; }

  /// Returns whether the stream ended inside the array of events.
  [[nodiscard]] bool lost_events() const { return lost_events_; }
  [[nodiscard]] Warnings warnings() const;

 private:
  enum class State {
    kStart,
    kKey,
    kValue,
    kEvents,
    kSeekEvent,   // after an event that is beyond repair
    kSeekEvents,  // after a header value that is beyond repair
    kEnd,
    kIgnore,  // text follows the end of the trace
  };

  void consume_pending();
  // `step` and the six functions below it return false when they need more text.
  bool step();
  bool read_start();
  bool read_key();
  bool read_header_value();
  bool read_event();
  bool seek_event();
  bool seek_events();
  std::optional<ScanResult> scan(ValuePlace place);
  void advance(std::size_t bytes);
  void note_damage(State next);

  Handlers handlers_;
  State state_ = State::kStart;
  std::string pending_;
  std::string_view rest_;     // the part of pending_ that is not consumed yet
  std::size_t retry_at_ = 0;  // pending_ is not scanned again until it has this size
  std::uint64_t offset_ = 0;
  std::string key_;
  bool more_ = true;         // the stream has not ended
  bool bare_array_ = false;  // the whole document is the array of events
  bool found_events_ = false;
  bool lost_events_ = false;
  bool is_report_ = false;
  std::size_t repaired_ = 0;
  std::size_t damaged_ = 0;
  std::uint64_t first_damage_ = 0;
};

}  // namespace laptime::json
