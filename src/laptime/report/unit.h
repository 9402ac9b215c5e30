// How figures are shown, in tables and along the axes of charts.
#pragma once

#include "laptime/base/names.h"

namespace laptime {

/// How a value is formatted. Whatever the unit, null is blank and a string is shown as it is. Times
/// are in nanoseconds.
enum class Unit : std::uint8_t {
  kText,
  kProse,  ///< Text that wraps. Only a last column may be.
  kTime,
  kChange,
  kPercent,
  kNumber,
  kBytes
};

template <>
inline constexpr std::array kNames<Unit>{"text",    "prose",  "time", "change",
                                         "percent", "number", "bytes"};

constexpr bool is_text(Unit unit) {
  return unit == Unit::kText || unit == Unit::kProse;
}

}  // namespace laptime
