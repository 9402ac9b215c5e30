#include "laptime/analysis/rank/links.h"

#include <tuple>

#include "laptime/analysis/rank/losses.h"
#include "laptime/analysis/rank/partial_replays.h"
#include "laptime/analysis/rank/relink.h"
#include "laptime/base/sorted.h"

namespace laptime {
namespace {

using CallsById = std::vector<std::pair<Correlation, Row>>;

/// Returns the call that launched `work`, searching the index from `from`. Calls can share an id: a
/// wrapper and its callee, or two processes in one file. The best call is one that launches, and of
/// those the last to begin before the work.
Row find_launch(const Trace& trace, const CallsById& index, std::size_t from, const Work& work) {
  constexpr std::ptrdiff_t kMaxCandidates = 64;  // a trace may give all its calls one id
  const auto first = index.begin() + static_cast<std::ptrdiff_t>(from);
  const auto score = [&](Row row) {
    const Call& call = trace.calls[row];
    const bool before = call.start <= work.start;
    return std::tuple(call.kind != CallKind::kOther, before, before ? call.start : -call.start);
  };
  Row best = kNoRow;
  for (auto it = first;
       it != index.end() && it->first == work.correlation && it - first < kMaxCandidates; ++it) {
    if (best == kNoRow || score(it->second) > score(best)) best = it->second;
  }
  return best;
}

std::vector<Row> launches_by_id(const Trace& trace) {
  CallsById index;
  index.reserve(trace.calls.size());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Correlation correlation = trace.calls[row].correlation;
    if (correlation != Correlation::kNone) index.emplace_back(correlation, row);
  }
  stable_sort_by(index, &CallsById::value_type::first);
  std::vector<Row> launches;
  launches.reserve(trace.work.size());
  std::size_t from = 0;
  for (const Work& work : trace.work) {
    const auto below = static_cast<Correlation>(static_cast<std::int64_t>(work.correlation) - 1);
    from = upper_bound_near(index, from, below, &CallsById::value_type::first);
    launches.push_back(find_launch(trace, index, from, work));
  }
  return launches;
}

std::vector<bool> calls_with_work(const Trace& trace, const std::vector<Row>& launches) {
  std::vector<bool> has_work(trace.calls.size());
  for (const Row call : launches) {
    if (call != kNoRow) has_work[call] = true;
  }
  return has_work;
}

/// Work without a launch counts as launched when it starts. If it starts before any work that has a
/// launch, it was queued before the capture.
std::vector<Nanos> launch_times(const Trace& trace, const std::vector<Row>& launches) {
  std::vector<Nanos> times;
  times.reserve(launches.size());
  std::optional<Nanos> first_linked;
  for (Row row = 0; row < launches.size(); ++row) {
    if (launches[row] == kNoRow) {
      times.push_back(trace.work[row].start);
      continue;
    }
    times.push_back(trace.calls[launches[row]].start);
    if (!first_linked) first_linked = trace.work[row].start;
  }
  for (Row row = 0; first_linked && trace.work[row].start < *first_linked; ++row) {
    times[row] = kBeforeCapture;
  }
  return times;
}

}  // namespace

Links link(const Trace& trace) {
  Links links;
  links.launch = launches_by_id(trace);
  links.has_work = calls_with_work(trace, links.launch);
  std::vector<Row> empty_launches = launches_without_kernels(trace, links.has_work);
  links.relinked = relink(trace, empty_launches, links.launch);
  if (links.relinked > 0) {
    links.has_work = calls_with_work(trace, links.launch);
    empty_launches = launches_without_kernels(trace, links.has_work);
  }
  links.launched = launch_times(trace, links.launch);

  for (const Row call : empty_launches) links.lost.push_back(trace.calls[call].start);
  for (const PartialReplay& replay : partial_replays(trace, links.launch)) {
    links.lost.insert(links.lost.end(), replay.missing, trace.calls[replay.call].start);
    ++links.partial_replays;
  }
  links.lost_with_launch = links.lost.size();
  std::ranges::copy(operators_after_last_call(trace, links.has_work),
                    std::back_inserter(links.lost));
  std::ranges::sort(links.lost);
  return links;
}

}  // namespace laptime
