#include "laptime/analysis/rank/timeline.h"

#include <array>

#include "laptime/base/check.h"

namespace laptime {
namespace {

/// The length of a union of intervals, which are added in order of start.
struct IntervalUnion {
  Nanos length{};
  Nanos end = kEarliestTime;

  void add(Interval interval) {
    if (interval.end <= end) return;
    length += interval.end - std::max(interval.start, end);
    end = interval.end;
  }
};

}  // namespace

std::vector<Timeline> timelines(const Trace& trace, const PagedTable<Category>& categories) {
  CHECK(categories.size() == trace.work.size());
  struct DeviceUnions {
    std::optional<Nanos> start;
    std::array<IntervalUnion, 3> down_to_tier;  // of compute; with communication; and with copies
  };
  std::vector<DeviceUnions> devices(trace.devices.size());
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Work& work = trace.work[i];
    DeviceUnions& device = devices[index_of(work.device)];
    if (!device.start) device.start = work.start;
    for (auto tier = index_of(tier_of(categories[i])); tier < device.down_to_tier.size(); ++tier) {
      device.down_to_tier[tier].add(work);
    }
  }
  std::vector<Timeline> result;
  for (const DeviceUnions& device : devices) {
    const auto& [compute, with_comm, all] = device.down_to_tier;
    const Nanos span = all.end - device.start.value_or(all.end);
    result.push_back({span, compute.length, with_comm.length - compute.length,
                      all.length - with_comm.length, span - all.length});
  }
  return result;
}

}  // namespace laptime
