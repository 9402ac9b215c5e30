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

double CollectiveKind::nominal_bytes(int group_size) const {
  const auto in = static_cast<double>(bytes_in.value_or(-1));
  const auto out = static_cast<double>(bytes_out.value_or(-1));
  const std::string& operation = line.operation;
  const auto all_parts = [&](double part) { return group_size > 0 ? part * group_size : -1; };
  if (operation == "all_gather" && out > in) return out;
  if (operation == "all_gather" || operation == "gather") return all_parts(in);
  if (operation == "scatter") return all_parts(out);
  if (operation == "reduce_scatter" && out == in) return all_parts(out);
  if (operation == "all_to_all" || operation == "reduce_scatter" || has_peers()) {
    return std::max(in, out);
  }
  return in;
}

Nanos CollectiveTable::exposed(const CollectiveCall& call, Interval part) const {
  CHECK(kind_of(call).ledger < exposures.size());
  const std::vector<Exposure>& curve = exposures[kind_of(call).ledger];
  return exposure_at(curve, part.end) - exposure_at(curve, part.start);
}

}  // namespace laptime
