// Follows a Chrome trace's outer structure through text that arrives in arbitrary pieces.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "laptime/base/warning.h"
#include "laptime/readers/json/scan.h"

namespace laptime::json {

constexpr std::size_t kLargestValue = std::size_t{64} << 20U;

/// The slow, exact path. It holds one value at a time, and hands each on as valid JSON. It throws
/// for a foreign file and for a value beyond the limits; other damage is counted.
class Document {
 public:
  struct Handlers {
    std::function<void(std::string_view key, std::string_view value)> header;
    std::function<bool(std::string_view event)> event;  ///< Returns whether it could be parsed.
  };

  explicit Document(Handlers handlers) : handlers_(std::move(handlers)) {}

  void feed(std::string_view text);
  /// Says that the stream has ended.
  void finish();

  /// Whether everything fed so far was used, and the next event comes next.
  [[nodiscard]] bool awaits_event() const { return state_ == State::kEvents && pending_.empty(); }
  /// Accounts for whole events that were read without this class.
  void pass_over(std::size_t bytes) { offset_ += bytes; }

  /// Whether the stream ended before its events did.
  [[nodiscard]] bool lost_events() const { return lost_events_; }
  [[nodiscard]] Warnings warnings() const;

 private:
  enum class State {
    kStart,
    kKey,
    kValue,
    kEvents,
    kSeekEvent,   // after an event that is beyond repair
    kSeekEvents,  // after such a header
    kEnd,
    kIgnore,
  };

  void consume_pending();
  bool step();
  bool read_start();
  bool read_key();
  bool read_header_value();
  bool read_event();
  bool seek_event();
  bool seek_events();
  std::optional<Scanned> scan(Place place);
  void advance(std::size_t bytes);
  void note_damage(State next);

  Handlers handlers_;
  State state_ = State::kStart;
  std::string pending_;
  std::string_view rest_;  // of pending_, while it is being consumed
  std::size_t retry_at_ = 0;
  std::uint64_t offset_ = 0;
  std::string key_;
  bool more_ = true;
  bool bare_array_ = false;
  bool found_events_ = false;
  bool lost_events_ = false;
  bool is_report_ = false;
  std::size_t repaired_ = 0;
  std::size_t damaged_ = 0;
  std::uint64_t first_damage_ = 0;
};

}  // namespace laptime::json
