#include "laptime/analysis/rank/memory.h"

#include <set>
#include <unordered_map>

#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

// Both are stored in the profile. They are enough for a chart and for a table.
constexpr std::int64_t kMaxPoints = 100;
constexpr std::size_t kMaxHolders = 50;

/// One device's events, in order of time.
using Events = PagedTable<Allocation>;

/// Cuts the capture into equal buckets, and returns the highest totals of each, so that no peak is
/// lost. Before buckets with no events, it adds the totals that hold through them.
std::vector<MemoryPoint> over_time(const Events& events, Nanos origin) {
  const Nanos width = (events.back().start - origin) / kMaxPoints + 1ns;
  std::vector<MemoryPoint> points;
  MemoryPoint last;
  for (const Allocation& event : events) {
    const MemoryPoint point{event.start - origin, event.allocated, event.reserved};
    if (!points.empty() && point.time / width > last.time / width + 1 &&
        last.allocated != points.back().allocated) {
      points.push_back(last);
    }
    last = point;
    if (points.empty() || points.back().time / width != point.time / width) points.push_back(point);
    const std::int64_t reserved = std::max(points.back().reserved, point.reserved);
    if (point.allocated > points.back().allocated) points.back() = point;
    points.back().reserved = reserved;
  }
  return points;
}

/// Helpers such as aten::empty do the allocating, so a block is charged to the outermost operator.
MemoryHolder holder_of(const Allocation& event, const Trace& trace, const HostContext& host) {
  const Context context = host.of_call(event);
  const Row outer = host.outermost(context.inner);
  MemoryHolder holder{.phase = context.phase, .place = host.origin(context, event).place(host)};
  if (outer != kNoRow) holder.operation = neutral_name(trace.text(trace.operators[outer].name));
  return holder;
}

std::vector<MemoryHolder> holders(const Events& events, std::size_t peak, const Trace& trace,
                                  const HostContext& host) {
  std::unordered_map<std::uint64_t, std::size_t> live;  // by address
  for (std::size_t i = 0; i <= peak; ++i) {
    const Allocation event = events[i];
    if (event.bytes > 0) live[event.address] = i;
    if (event.bytes < 0) live.erase(event.address);
  }
  std::set<std::size_t> in_order;
  for (const auto& [address, i] : live) in_order.insert(i);
  std::map<MemoryHolder, Int128> bytes;
  for (const std::size_t i : in_order) bytes[holder_of(events[i], trace, host)] += events[i].bytes;
  std::vector<MemoryHolder> all;
  for (const auto& [holder, total] : bytes) {
    all.push_back(holder);
    all.back().bytes = static_cast<std::int64_t>(std::min<Int128>(total, events[peak].allocated));
  }
  std::ranges::stable_sort(all, std::greater(), &MemoryHolder::bytes);
  all.resize(std::min(all.size(), kMaxHolders));
  return all;
}

MemoryProfile memory_profile(const Events& events, const Trace& trace, const HostContext& host,
                             Nanos origin) {
  MemoryProfile profile;
  profile.device = events.front().device;
  std::size_t peak = 0;
  for (std::size_t row = 0; row < events.size(); ++row) {
    const Allocation event = events[row];
    if (event.allocated > profile.peak_allocated) peak = row;
    profile.peak_allocated = std::max(profile.peak_allocated, event.allocated);
    profile.peak_reserved = std::max(profile.peak_reserved, event.reserved);
  }
  profile.peak_time = events[peak].start - origin;
  profile.peak_operation = holder_of(events[peak], trace, host).operation;
  profile.holders = holders(events, peak, trace, host);
  profile.over_time = over_time(events, origin);
  return profile;
}

}  // namespace

std::vector<MemoryProfile> memory_profiles(const Trace& trace, const HostContext& host,
                                           Nanos origin) {
  const Events& all = trace.allocations;
  if (all.empty()) return {};
  // With one device and one thread, they need no copy.
  const auto breaks_order = [](const Allocation& event, const Allocation& next) {
    return next.device != event.device || next.start < event.start;
  };
  if (std::ranges::adjacent_find(all, breaks_order) == all.end()) {
    return {memory_profile(all, trace, host, origin)};
  }
  std::map<int, Events> by_device;
  for (const Allocation& event : all) {
    by_device.try_emplace(event.device, trace.pager()).first->second.push_back(event);
  }
  std::vector<MemoryProfile> profiles;
  for (auto& [device, events] : by_device) {
    stable_sort_by(events, &Allocation::start);
    profiles.push_back(memory_profile(events, trace, host, origin));
  }
  return profiles;
}

}  // namespace laptime
