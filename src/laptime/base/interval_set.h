// A set of times, kept as disjoint intervals: for example, a rank's steady steps or a device's
// compute.
#pragma once

#include <vector>

#include "laptime/base/time.h"

namespace laptime {

class IntervalSet {
 public:
  /// Adds `interval` to the set. Intervals must come in order of start, and may overlap.
  void add(Interval interval);

  /// Returns how much of `interval` is in the set.
  [[nodiscard]] Nanos overlap(Interval interval) const;

  /// Calls `visit` with each part of `interval` that is in the set, in order.
  void for_each_inside(Interval interval, auto&& visit) const {
    for (auto next = std::ranges::upper_bound(intervals_, interval.start, {}, &Interval::end);
         next != intervals_.end() && next->start < interval.end; ++next) {
      visit(intersect(*next, interval));
    }
  }

  /// Calls `visit` with each part of `interval` that is not in the set, in order.
  void for_each_outside(Interval interval, auto&& visit) const {
    Nanos from = interval.start;
    for_each_inside(interval, [&](Interval inside) {
      if (from < inside.start) visit(Interval{from, inside.start});
      from = inside.end;
    });
    if (from < interval.end) visit(Interval{from, interval.end});
  }

 private:
  std::vector<Interval> intervals_;  // disjoint and in order
};

}  // namespace laptime
