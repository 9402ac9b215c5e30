#include "laptime/analysis/rank/timeline.h"

#include <array>

namespace laptime {
namespace {

/// The length of a union of intervals, which are added in order of start.
struct Cover {
  Nanos length{};
  Nanos end = kEarliestTime;

  void add(Interval interval) {
    if (interval.end <= end) return;
    length += interval.end - std::max(interval.start, end);
    end = interval.end;
  }
};

}  // namespace

std::vector<Timeline> timelines(const Trace& trace, std::span<const Category> categories) {
  struct Covers {
    std::optional<Nanos> start;
    std::array<Cover, 3> down_to_tier;
  };
  std::vector<Covers> devices(trace.devices.size());
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Work& work = trace.work[i];
    Covers& covers = devices[index_of(work.device)];
    if (!covers.start) covers.start = work.start;
    for (auto tier = index_of(tier_of(categories[i])); tier < covers.down_to_tier.size(); ++tier) {
      covers.down_to_tier[tier].add(work);
    }
  }
  std::vector<Timeline> result;
  for (const Covers& covers : devices) {
    const auto& [compute, with_comm, all] = covers.down_to_tier;
    const Nanos span = all.end - covers.start.value_or(all.end);
    result.push_back({span, compute.length, with_comm.length - compute.length,
                      all.length - with_comm.length, span - all.length});
  }
  return result;
}

}  // namespace laptime
