// The comparisons of amounts that the rules for causes and findings are written in.
#pragma once

#include "laptime/base/time.h"

namespace laptime {

/// Returns whether two changes go the same way. A change of zero goes neither way.
inline bool same_sign(Nanos x, Nanos y) {
  return x != 0ns && y != 0ns && (x > 0ns) == (y > 0ns);
}

/// Returns whether two amounts differ by at most `tolerance`, as a fraction of the larger.
inline bool is_near(double x, double y, double tolerance) {
  return std::abs(x - y) <= tolerance * std::max(std::abs(x), std::abs(y));
}

inline bool is_near(Nanos x, Nanos y, double tolerance) {
  return is_near(to_double(x), to_double(y), tolerance);
}

/// Returns whether `part` is more than half of `whole`, whatever their signs.
inline bool is_most_of(Nanos part, Nanos whole) {
  return abs(part) > abs(whole) / 2;
}

}  // namespace laptime
