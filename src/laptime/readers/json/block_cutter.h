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

/// These return the offset just past the comma of the first or the last cut in `text`, or 0 if it
/// has none.
std::size_t first_cut(std::string_view text);
std::size_t last_cut(std::string_view text);

/// A piece of the stream, with padding after it so that it can be parsed in place.
class TextBlock {
 public:
  static constexpr std::size_t kPadding = 128;

  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_}; }

  [[nodiscard]] bool ends_at_cut() const { return ends_at_cut_; }

  /// Returns the text followed by a colon, in a buffer that is padded as simdjson needs. The colon
  /// is a sentinel: it gives the text's last token an end, and no JSON value can begin with it.
  std::string_view terminated();

  /// Returns the text, in a buffer where NULs follow it.
  std::string_view pad();

  void assign(std::string_view text);
  void append(std::string_view text);
  /// Sets the size, and returns the bytes. Any that are new are left for the caller to fill.
  std::span<char> resize(std::size_t size);

 private:
  friend class BlockCutter;

  std::string buffer_ = std::string(kPadding, ' ');
  std::size_t size_ = 0;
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
};

}  // namespace laptime::json
