// Delimited text, as programs write it and as spreadsheets save it again.
#pragma once

#include <vector>

#include "laptime/base/io/source.h"

namespace laptime {

/// Reads rows from a stream. It searches with memchr, since a reader that takes a byte at a time is
/// several times too slow for the long names in a table of kernels.
class CsvReader {
 public:
  CsvReader(Source& source, char delimiter) : source_(source), delimiter_(delimiter) {}

  /// Returns the fields of the next row that is not blank, without their quotes or the space around
  /// them; or no fields at the end. They are valid until the next call. Throws for a row that is
  /// too long.
  std::span<const std::string_view> next();

  /// Returns the number of the row last read, counted from 1 and with blank rows included.
  [[nodiscard]] std::size_t line() const { return line_; }
  /// Returns whether the row last read ran into the end of the stream, and so may have been cut.
  [[nodiscard]] bool unterminated() const { return unterminated_; }

 private:
  /// Reads more text into the buffer. Returns false once the stream has ended.
  bool fill();
  [[nodiscard]] std::size_t line_end(std::size_t from) const;
  /// Splits the row at `position_` into `fields_`. Returns its end, or npos if more text is needed.
  std::size_t split_row();
  std::size_t add_quoted_field(std::size_t start);
  void unescape_fields();

  Source& source_;
  char delimiter_;
  char newline_ = '\0';  // until the first is seen
  std::string buffer_;
  std::size_t position_ = 0;
  std::size_t line_ = 0;
  bool ended_ = false;
  bool unterminated_ = false;
  std::vector<std::string_view> fields_;
  std::vector<std::size_t> escaped_;  // the fields that hold doubled quotes
};

/// A whole number as a spreadsheet may write it: "1234", "1234.0", "1 234", "1.234E+3", "1,234e3".
struct WrittenInteger {
  std::int64_t value = 0;
  bool scientific = false;  ///< It was in scientific notation, and so may have been rounded.
};

std::optional<WrittenInteger> parse_written_integer(std::string_view text);

}  // namespace laptime
