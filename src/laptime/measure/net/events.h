// Splits a stream into server-sent events. The stream arrives in pieces that may be cut anywhere.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace laptime {

struct ServerEvent {
  bool is_error = false;  ///< Its type is "error", or it has a field of that name.
  std::string_view data;
};

class EventSplitter {
 public:
  using Visit = std::function<void(const ServerEvent&)>;

  void add(std::string_view piece, const Visit& visit);
  /// Ends the stream, and visits a last event whose lines are whole though no blank line ended it.
  void finish(const Visit& visit);

  /// Returns the size of the unfinished event.
  [[nodiscard]] std::size_t pending() const { return line_.size() + data_.size(); }
  /// Returns the beginning of the text that was neither a field nor a comment.
  [[nodiscard]] const std::string& stray() const { return stray_; }

 private:
  void take_line(std::string_view line, const Visit& visit);

  std::string line_;
  std::string data_;
  std::string stray_;
  bool is_error_ = false;
  bool is_ping_ = false;
  bool after_return_ = false;
};

}  // namespace laptime
