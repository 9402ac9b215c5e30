// Cuts a stream of JSON into blocks that probably hold whole events, without parsing it.
//
// A block ends at its last `}, {"`, which is nearly always the boundary between two events. The
// same text can occur inside a string or a nested array, so a cut is only a guess, and whoever
// parses the block must check it.
#pragma once

#include <string>
#include <string_view>

#include "laptime/base/io/source.h"

namespace laptime::json {

/// A piece of the stream, with padding after it so that it can be parsed in place.
class TextBlock {
 public:
  static constexpr std::size_t kPadding = 128;

  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_}; }

  /// Whether it begins at a guessed start of an event, and ends with the comma before another.
  [[nodiscard]] bool between_cuts() const { return between_cuts_; }

  [[nodiscard]] bool ends_at_cut() const { return ends_at_cut_; }

  /// Returns the text followed by a colon, in a buffer that is padded as simdjson needs. The colon
  /// is a sentinel: it gives the text's last token an end, and no JSON value can begin with it.
  std::string_view terminated();

  void assign(std::string_view text);

 private:
  friend class BlockCutter;
  void reserve(std::size_t size);

  std::string buffer_ = std::string(kPadding, ' ');
  std::size_t size_ = 0;
  /// Returns whether the block begins at a guessed start of an event, and ends with the comma
  /// before another.
  bool between_cuts_ = false;
  bool ends_at_cut_ = false;
};

class BlockCutter {
 public:
  BlockCutter(Source& source, std::size_t block_size) : source_(source), block_size_(block_size) {}

  /// Fills `block` with the next piece of the stream; the pieces join up to the whole stream.
  /// Returns false at the end of the stream.
  bool next(TextBlock& block);

 private:
  Source& source_;
  std::size_t block_size_;
  std::string carried_;  // what followed the last cut
  bool after_cut_ = false;
};

}  // namespace laptime::json
