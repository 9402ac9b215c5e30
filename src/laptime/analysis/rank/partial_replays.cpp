#include "laptime/analysis/rank/partial_replays.h"

#include <map>

#include "laptime/base/hash.h"
#include "laptime/base/interval_set.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

// The usual gaps between a graph's kernels, and before its first, vary by less than these.
constexpr double kMinMissingShare = 0.05;
constexpr Nanos kMinMissingTime = 50us;
// Kernels' times vary from one replay to the next, so the hole need only be within this factor.
constexpr double kHoleFactor = 2;
// A server has a few hundred graphs. This bounds the search where every replay differs.
constexpr std::size_t kMaxGraphs = 1024;

struct ReplayedKernel {
  Row call;
  StringId name;
  Nanos length;
};

struct GraphReplay {
  Row call = kNoRow;
  std::size_t first = 0;  // in the table of ReplayedKernels
  std::size_t count = 0;
  std::uint64_t names = 0;  // a hash of them, in any order
  Nanos busy{};
  Nanos hole{};  // when the device showed nothing, though this replay may have been running
};

/// Returns the times at which the host was waiting for the device.
IntervalSet host_waits(const Trace& trace) {
  PagedTable<Interval> syncs(trace.pager());
  for (const Call& call : trace.calls) {
    if (call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy) syncs.push_back(call);
  }
  stable_sort_by(syncs, &Interval::start);
  IntervalSet waits(trace.pager());
  for (const Interval& sync : syncs) waits.add(sync);
  return waits;
}

/// Returns the kernels of all replays, in order of call.
PagedTable<ReplayedKernel> replayed_kernels(const Trace& trace, const PagedTable<Row>& launch) {
  PagedTable<ReplayedKernel> kernels(trace.pager());
  for (Row row = 0; row < launch.size(); ++row) {
    if (launch[row] == kNoRow || trace.calls[launch[row]].kind != CallKind::kGraphLaunch) continue;
    kernels.push_back({launch[row], trace.work[row].name, trace.work[row].length()});
  }
  stable_sort_by(kernels, &ReplayedKernel::call);
  return kernels;
}

/// Returns the hole of each call, to which the idle gaps around its work add. A gap may hide the
/// first kernels of the replay after it, once that was launched. It may also hide the last kernels
/// of the replay before it, for as long as the host or later work waited.
PagedTable<Nanos> measure_holes(const Trace& trace, const PagedTable<Row>& launch) {
  const IntervalSet waits = host_waits(trace);
  PagedTable<Nanos> holes(trace.pager(), trace.calls.size());
  const auto charge = [&](Row call, Nanos time) {
    if (call != kNoRow) holes.edit(call) += time;
  };
  std::vector<Row> last_to_end(trace.devices.size(), kNoRow);
  for (Row row = 0; row < launch.size(); ++row) {
    const Work& work = trace.work[row];
    Row& last = last_to_end[index_of(work.device)];
    Interval gap{kEarliestTime, work.start};
    if (last != kNoRow) gap.start = trace.work[last].end;
    if (!gap.empty() && launch[row] != kNoRow) {
      const Nanos queued = intersect(gap, {trace.calls[launch[row]].end, gap.end}).length();
      charge(launch[row], queued);
      if (last != kNoRow && launch[last] != launch[row]) {
        Nanos awaited = queued;
        if (queued != gap.length()) awaited = waits.overlap({gap.start, gap.end - queued});
        charge(launch[last], awaited);
      }
    }
    if (work.end > gap.start) last = row;
  }
  for (const Row last : last_to_end) {
    if (last != kNoRow) charge(launch[last], waits.overlap({trace.work[last].end, kLatestTime}));
  }
  return holes;
}

PagedTable<GraphReplay> gather_replays(const PagedTable<ReplayedKernel>& kernels,
                                       const PagedTable<Nanos>& holes) {
  PagedTable<GraphReplay> replays(kernels.pager());
  for_each_group(kernels, &ReplayedKernel::call, [&](std::size_t first, std::size_t end) {
    GraphReplay replay{kernels[first].call, first, end - first};
    replay.hole = holes[replay.call];
    for (std::size_t i = first; i < end; ++i) {
      replay.names += hash_pair(hash_pair(0, index_of(kernels[i].name)), 0);
      replay.busy += kernels[i].length;
    }
    replays.push_back(replay);
  });
  return replays;
}

/// Returns, for each set of kernels, the replay with the smallest hole. The largest sets come
/// first.
std::vector<GraphReplay> reference_replays(PagedTable<GraphReplay> replays) {
  stable_sort_by(replays, [](const GraphReplay& one) { return std::pair(one.names, one.hole); });
  PagedTable<GraphReplay> best(replays.pager());
  for_each_group(replays, &GraphReplay::names,
                 [&](std::size_t first, std::size_t /*end*/) { best.push_back(replays[first]); });
  stable_sort(best, [](const GraphReplay& a, const GraphReplay& b) {
    return std::pair(a.count, a.busy) > std::pair(b.count, b.busy);
  });
  best.resize(std::min(best.size(), kMaxGraphs));
  return {best.begin(), best.end()};
}

using NamedLengths = std::vector<std::pair<StringId, Nanos>>;

NamedLengths sorted_kernels(const GraphReplay& replay, const PagedTable<ReplayedKernel>& kernels) {
  NamedLengths lengths;
  for (std::size_t i = replay.first; i < replay.first + replay.count; ++i) {
    lengths.emplace_back(kernels[i].name, kernels[i].length);
  }
  std::ranges::sort(lengths);
  return lengths;
}

/// Returns how long the kernels that `part` lacks took in `whole`, at the mean of each name.
/// Returns nothing if `part` has a kernel that `whole` lacks.
std::optional<double> missing_time(const NamedLengths& part, const NamedLengths& whole) {
  constexpr auto kName = &std::pair<StringId, Nanos>::first;
  if (!std::ranges::includes(whole, part, {}, kName, kName)) return std::nullopt;
  double missing = 0;
  for (const auto& [name, length] : whole) {
    const auto ran = static_cast<double>(equal_range_by(whole, kName, name).size());
    const auto shown = static_cast<double>(equal_range_by(part, kName, name).size());
    missing += to_double(length) * (1 - shown / ran);
  }
  return missing;
}

bool is_part_of(const GraphReplay& part, const GraphReplay& whole,
                const PagedTable<ReplayedKernel>& kernels) {
  const double min_missing =
      std::max(to_double(kMinMissingTime), kMinMissingShare * to_double(whole.busy));
  const double hole = to_double(part.hole - whole.hole);
  if (part.count >= whole.count || hole * kHoleFactor < min_missing) return false;
  const double missing =
      missing_time(sorted_kernels(part, kernels), sorted_kernels(whole, kernels)).value_or(0);
  return missing >= min_missing && hole * kHoleFactor >= missing && hole <= kHoleFactor * missing;
}

}  // namespace

std::vector<PartialReplay> partial_replays(const Trace& trace, const PagedTable<Row>& launch) {
  const PagedTable<ReplayedKernel> kernels = replayed_kernels(trace, launch);
  if (kernels.empty()) return {};
  const PagedTable<GraphReplay> replays = gather_replays(kernels, measure_holes(trace, launch));
  const std::vector<GraphReplay> graphs = reference_replays(replays);
  std::vector<PartialReplay> found;
  for (const GraphReplay& replay : replays) {
    const auto whole = std::ranges::find_if(
        graphs, [&](const GraphReplay& graph) { return is_part_of(replay, graph, kernels); });
    if (whole != graphs.end()) found.push_back({replay.call, whole->count - replay.count});
  }
  return found;
}

}  // namespace laptime
