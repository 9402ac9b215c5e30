// The comparisons of amounts that detectors are written in.
#pragma once

#include <limits>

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

/// Returns a fraction, from 0 to 1, of a change. It rounds so that swapping A and B negates it.
inline Nanos part_of(Nanos change, double fraction) {
  if (fraction >= 1) return change;
  const Nanos size =
      std::min(abs(change), to_nanos(std::max(fraction, 0.0) * to_double(abs(change))));
  return change < 0ns ? -size : size;
}

/// Returns how many times the smaller of two amounts the larger is. It is infinite if one is 0.
inline double factor_between(double x, double y) {
  if (x == y) return 1;
  if (std::min(x, y) <= 0) return std::numeric_limits<double>::infinity();
  return std::max(x, y) / std::min(x, y);
}

inline double factor_between(Nanos x, Nanos y) {
  return factor_between(to_double(x), to_double(y));
}

/// Returns whether `part` is more than half of `whole`, whatever their signs.
inline bool is_most_of(Nanos part, Nanos whole) {
  return abs(part) > abs(whole) / 2;
}

}  // namespace laptime
