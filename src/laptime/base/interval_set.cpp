#include "laptime/base/interval_set.h"

namespace laptime {

void IntervalSet::add(Interval interval) {
  if (interval.empty()) return;
  if (intervals_.empty() || interval.start > intervals_.back().end) {
    intervals_.push_back(interval);
  } else if (interval.end > intervals_.back().end) {
    intervals_.edit_back().end = interval.end;
  }
}

Nanos IntervalSet::overlap(Interval interval) const {
  Nanos total{};
  for_each_inside(interval, [&](Interval inside) { total += inside.length(); });
  return total;
}

}  // namespace laptime
