// The sizes and settings at which one row of a benchmark was measured.
#pragma once

#include "laptime/base/value.h"
#include "laptime/model/bench/dtype.h"

namespace laptime::bench {

/// One value for each axis of an operation.
struct Point {
  Object values;

  /// These return the value of an axis, and throw if the point has no such axis.
  [[nodiscard]] const Value& at(std::string_view axis) const;
  [[nodiscard]] std::int64_t size(std::string_view axis) const;
  [[nodiscard]] double number(std::string_view axis) const;
  [[nodiscard]] std::string word(std::string_view axis) const;
  [[nodiscard]] DType dtype() const;

  /// Returns the point as "dtype=fp16 batch_size=8".
  [[nodiscard]] std::string text() const;
};

/// Parses what `Point::text` returns.
Point parse_point(std::string_view text);

/// Returns `word` as a number if it is one, or else as a string.
Value parse_axis_value(std::string_view word);

}  // namespace laptime::bench
