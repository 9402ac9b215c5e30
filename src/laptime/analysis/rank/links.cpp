#include "laptime/analysis/rank/links.h"

#include <tuple>

#include "laptime/analysis/rank/losses.h"
#include "laptime/analysis/rank/partial_replays.h"
#include "laptime/analysis/rank/relink.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

struct CallId {
  Correlation correlation;
  Row row;
};

/// Returns the call that launched `work`, searching the index from `from`. Calls can share an id: a
/// wrapper and its callee, or two processes in one file. The best call is one that launches, and of
/// those the last to begin before the work.
Row find_launch(const Trace& trace, const PagedTable<CallId>& index, std::size_t from,
                const Work& work) {
  constexpr std::size_t kMaxCandidates = 64;  // a trace may give all its calls one id
  const std::size_t end = std::min(index.size(), from + kMaxCandidates);
  const auto score = [&](Row row) {
    const Call& call = trace.calls[row];
    const bool before = call.start <= work.start;
    return std::tuple(call.kind != CallKind::kOther, before, before ? call.start : -call.start);
  };
  Row best = kNoRow;
  for (std::size_t i = from; i < end && index[i].correlation == work.correlation; ++i) {
    if (best == kNoRow || score(index[i].row) > score(best)) best = index[i].row;
  }
  return best;
}

PagedTable<Row> launches_by_id(const Trace& trace) {
  PagedTable<CallId> index(trace.pager());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Correlation correlation = trace.calls[row].correlation;
    if (correlation != Correlation::kNone) index.push_back({correlation, row});
  }
  stable_sort_by(index, &CallId::correlation);
  PagedTable<Row> launches(trace.pager());
  std::vector<std::size_t> hints(trace.symbols->lanes.size());  // a stream's ids mostly rise
  for (const Work& work : trace.work) {
    std::size_t& from = hints[index_of(work.lane)];
    from = lower_bound_near(index, from, work.correlation, &CallId::correlation);
    launches.push_back(find_launch(trace, index, from, work));
  }
  return launches;
}

PagedTable<bool> calls_with_work(const Trace& trace, const PagedTable<Row>& launches) {
  PagedTable<bool> has_work(trace.pager(), trace.calls.size());
  for (const Row call : launches) {
    if (call != kNoRow) has_work.edit(call) = true;
  }
  return has_work;
}

/// Work without a launch counts as launched when it starts. If it starts before any work that has a
/// launch, it was queued before the capture.
PagedTable<Nanos> launch_times(const Trace& trace, const PagedTable<Row>& launches) {
  PagedTable<Nanos> times(trace.pager());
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
    times.edit(row) = kBeforeCapture;
  }
  return times;
}

}  // namespace

Links link(const Trace& trace) {
  PagedTable<Row> launch = launches_by_id(trace);
  PagedTable<bool> has_work = calls_with_work(trace, launch);
  PagedTable<Row> empty_launches = launches_without_kernels(trace, has_work);
  const std::size_t relinked = relink(trace, empty_launches, launch);
  if (relinked > 0) {
    has_work = calls_with_work(trace, launch);
    empty_launches = launches_without_kernels(trace, has_work);
  }
  PagedTable<Nanos> lost(trace.pager());
  for (const Row call : empty_launches) lost.push_back(trace.calls[call].start);
  const std::vector<PartialReplay> partial = partial_replays(trace, launch);
  for (const PartialReplay& replay : partial) {
    lost.resize(lost.size() + replay.missing, trace.calls[replay.call].start);
  }
  const std::size_t lost_with_launch = lost.size();
  lost.append(operators_after_last_call(trace, has_work));
  stable_sort_by(lost);
  PagedTable<Nanos> launched = launch_times(trace, launch);
  return {std::move(launch), std::move(launched), std::move(has_work),
          std::move(lost),   lost_with_launch,    partial.size(),
          relinked};
}

}  // namespace laptime
