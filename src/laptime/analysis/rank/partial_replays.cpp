#include "laptime/analysis/rank/partial_replays.h"

#include <map>

#include "laptime/base/interval_set.h"
#include "laptime/base/sorted.h"

namespace laptime {
namespace {

// The usual gaps between a graph's kernels, and before its first, vary by less than these.
constexpr double kMinMissingShare = 0.05;
constexpr Nanos kMinMissingTime = 50us;
// Kernels' times vary from one replay to the next, so the hole need only be within this factor.
constexpr double kHoleFactor = 2;
// A server has a few hundred graphs. This bounds the search where every replay differs.
constexpr std::size_t kMaxGraphs = 1024;

struct GraphReplay {
  std::vector<std::pair<StringId, Nanos>> kernels;  // names and lengths, sorted once all are known
  Nanos busy{};
  Nanos hole{};  // when the device showed nothing, though this replay may have been running
};

using GraphReplays = std::map<Row, GraphReplay>;  // by call

/// Returns the times at which the host was waiting for the device.
IntervalSet host_waits(const Trace& trace) {
  std::vector<Interval> syncs;
  for (const Call& call : trace.calls) {
    if (call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy) syncs.push_back(call);
  }
  std::ranges::sort(syncs, {}, &Interval::start);
  IntervalSet waits;
  for (const Interval& sync : syncs) waits.add(sync);
  return waits;
}

GraphReplays gather_replays(const Trace& trace, const std::vector<Row>& launch) {
  GraphReplays replays;
  for (Row row = 0; row < launch.size(); ++row) {
    if (launch[row] == kNoRow || trace.calls[launch[row]].kind != CallKind::kGraphLaunch) continue;
    GraphReplay& replay = replays[launch[row]];
    replay.kernels.emplace_back(trace.work[row].name, trace.work[row].length());
    replay.busy += trace.work[row].length();
  }
  for (auto& [call, replay] : replays) std::ranges::sort(replay.kernels);
  return replays;
}

/// Adds each idle gap to the holes of the replays around it. A gap may hide the first kernels of
/// the replay after it, once that was launched. It may also hide the last kernels of the replay
/// before it, for as long as the host or later work waited.
void measure_holes(const Trace& trace, const std::vector<Row>& launch, GraphReplays& replays) {
  const IntervalSet waits = host_waits(trace);
  const auto charge = [&](Row call, Nanos time) {
    if (const auto found = replays.find(call); found != replays.end()) found->second.hole += time;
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
}

/// Returns, for each set of kernels, the replay with the smallest hole. The largest sets come
/// first.
std::vector<const GraphReplay*> reference_replays(const GraphReplays& replays) {
  std::map<std::vector<StringId>, const GraphReplay*> by_kernels;
  for (const auto& [call, replay] : replays) {
    std::vector<StringId> names;
    names.reserve(replay.kernels.size());
    for (const auto& [name, length] : replay.kernels) names.push_back(name);
    const GraphReplay*& best = by_kernels[std::move(names)];
    if (best == nullptr || replay.hole < best->hole) best = &replay;
  }
  std::vector<const GraphReplay*> all;
  all.reserve(by_kernels.size());
  for (const auto& [names, replay] : by_kernels) all.push_back(replay);
  std::ranges::sort(all, std::greater(), [](const GraphReplay* replay) {
    return std::pair(replay->kernels.size(), replay->busy);
  });
  if (all.size() > kMaxGraphs) all.resize(kMaxGraphs);
  return all;
}

/// Returns how long the kernels that `part` lacks took in `whole`, at the mean of each name.
/// Returns nothing if `part` has a kernel that `whole` lacks.
std::optional<double> missing_time(const GraphReplay& part, const GraphReplay& whole) {
  constexpr auto kName = &std::pair<StringId, Nanos>::first;
  if (!std::ranges::includes(whole.kernels, part.kernels, {}, kName, kName)) return std::nullopt;
  double missing = 0;
  for (const auto& [name, length] : whole.kernels) {
    const auto ran = static_cast<double>(equal_range_by(whole.kernels, kName, name).size());
    const auto shown = static_cast<double>(equal_range_by(part.kernels, kName, name).size());
    missing += to_double(length) * (1 - shown / ran);
  }
  return missing;
}

bool is_part_of(const GraphReplay& part, const GraphReplay& whole) {
  const double min_missing =
      std::max(to_double(kMinMissingTime), kMinMissingShare * to_double(whole.busy));
  const double hole = to_double(part.hole - whole.hole);
  if (part.kernels.size() >= whole.kernels.size() || hole * kHoleFactor < min_missing) return false;
  const double missing = missing_time(part, whole).value_or(0);
  return missing >= min_missing && hole * kHoleFactor >= missing && hole <= kHoleFactor * missing;
}

}  // namespace

std::vector<PartialReplay> partial_replays(const Trace& trace, const std::vector<Row>& launch) {
  GraphReplays replays = gather_replays(trace, launch);
  if (replays.size() < 2) return {};
  measure_holes(trace, launch, replays);
  const std::vector<const GraphReplay*> graphs = reference_replays(replays);
  std::vector<PartialReplay> found;
  for (const auto& entry : replays) {
    const GraphReplay& replay = entry.second;
    const auto whole = std::ranges::find_if(
        graphs, [&](const GraphReplay* graph) { return is_part_of(replay, *graph); });
    if (whole != graphs.end()) {
      found.push_back({entry.first, (*whole)->kernels.size() - replay.kernels.size()});
    }
  }
  return found;
}

}  // namespace laptime
