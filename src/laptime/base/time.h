// Time is integer nanoseconds everywhere.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

namespace laptime {

using Nanos = std::chrono::nanoseconds;
using namespace std::chrono_literals;

/// An integer for sums of times, which need not fit in 64 bits.
__extension__ using Int128 = __int128;

/// Readers keep every time within these bounds, so that a difference of two cannot overflow.
constexpr Nanos kEarliestTime{-(1LL << 60)};
constexpr Nanos kLatestTime{1LL << 62};

/// A reading of a host's clock, which other hosts' need not agree with.
using ClockTime = std::chrono::sys_time<Nanos>;

/// The times from `start` up to, but not including, `end`.
struct Interval {
  Nanos start{};
  Nanos end{};

  [[nodiscard]] Nanos length() const { return end - start; }
  [[nodiscard]] bool empty() const { return end <= start; }
  bool operator==(const Interval&) const = default;
};

inline Interval intersect(Interval a, Interval b) {
  const Nanos start = std::max(a.start, b.start);
  return {start, std::max(start, std::min(a.end, b.end))};
}

inline double to_double(Nanos time) {
  return static_cast<double>(time.count());
}

/// Returns `part / whole`, or nothing if `whole` is zero.
inline std::optional<double> share(Nanos part, Nanos whole) {
  if (whole == 0ns) return std::nullopt;
  return to_double(part) / to_double(whole);
}

/// Returns `fraction` of `whole`, rounded towards zero. The fraction must be less than 1.
inline Nanos fraction_of(Nanos whole, double fraction) {
  return Nanos{static_cast<Nanos::rep>(to_double(whole) * fraction)};
}

/// Rounds `nanoseconds` to a time, and clamps it so that it is safe to add to another.
inline Nanos to_nanos(double nanoseconds) {
  return Nanos{std::llround(std::clamp(nanoseconds, -0x1p62, 0x1p62))};
}

/// Returns `total / count` to the nearest nanosecond. The total must not be negative.
inline Nanos rounded_mean(Int128 total, Int128 count) {
  const Int128 mean = (total + count / 2) / count;
  return Nanos{static_cast<Nanos::rep>(std::min<Int128>(mean, Nanos::max().count()))};
}

}  // namespace laptime
