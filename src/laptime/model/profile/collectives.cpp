#include "laptime/model/profile/collectives.h"

#include "laptime/base/check.h"

namespace laptime {
namespace {

/// Returns the curve's total at `time`, interpolated between the points around it.
Nanos exposure_at(const std::vector<Exposure>& curve, Nanos time) {
  const auto next = std::ranges::upper_bound(curve, time, {}, &Exposure::time);
  if (next == curve.begin()) return 0ns;
  const Exposure& last = *std::prev(next);
  if (next == curve.end()) return last.total;
  const Int128 grown = Int128{(next->total - last.total).count()} * (time - last.time).count();
  return last.total + rounded_mean(grown, (next->time - last.time).count());
}

}  // namespace

Nanos CollectiveTable::exposed(const CollectiveCall& call, Interval part) const {
  CHECK(kind_of(call).ledger < exposures.size());
  const std::vector<Exposure>& curve = exposures[kind_of(call).ledger];
  return exposure_at(curve, part.end) - exposure_at(curve, part.start);
}

}  // namespace laptime
