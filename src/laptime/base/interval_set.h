// A set of times, kept as disjoint intervals: for example, a rank's steady steps or a device's
// compute.
#pragma once

#include "laptime/base/paged_table.h"
#include "laptime/base/sorted.h"
#include "laptime/base/time.h"

namespace laptime {

class IntervalSet {
 public:
  IntervalSet() : IntervalSet(std::make_shared<Pager>()) {}
  explicit IntervalSet(std::shared_ptr<Pager> pager) : intervals_(std::move(pager)) {}
  /// Adds `interval` to the set. Intervals must come in order of start, and may overlap.
  void add(Interval interval);

  /// Returns how much of `interval` is in the set.
  [[nodiscard]] Nanos overlap(Interval interval) const;

  /// Calls `visit` with each part of `interval` that is in the set, in order.
  void for_each_inside(Interval interval, auto&& visit) const {
    hint_ = upper_bound_near(intervals_, hint_, interval.start, &Interval::end);
    for (std::size_t next = hint_;
         next < intervals_.size() && intervals_[next].start < interval.end; ++next) {
      visit(intersect(intervals_[next], interval));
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
  PagedTable<Interval> intervals_;  // disjoint and in order
  mutable std::size_t hint_ = 0;
};

}  // namespace laptime
