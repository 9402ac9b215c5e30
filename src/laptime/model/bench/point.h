// The sizes and settings at which one row of a benchmark was measured.
#pragma once

#include "laptime/base/value.h"

namespace laptime::bench {

/// One value for each axis of an operation.
struct Point {
  Object values;

  /// These throw if it has no such axis.
  [[nodiscard]] const Value& at(std::string_view axis) const;
  [[nodiscard]] std::int64_t size(std::string_view axis) const;
  [[nodiscard]] double number(std::string_view axis) const;
  [[nodiscard]] std::string word(std::string_view axis) const;

  /// "dtype=fp16 batch_size=8"
  [[nodiscard]] std::string text() const;
};

/// The reverse of `Point::text`.
Point parse_point(std::string_view text);

/// A number if it looks like one.
Value parse_any(std::string_view word);

}  // namespace laptime::bench
