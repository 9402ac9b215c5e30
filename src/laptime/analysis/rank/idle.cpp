#include "laptime/analysis/rank/idle.h"

#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

// Work that waits this long for its turn shows that the host has its lead back.
constexpr Nanos kBacklog = 1ms;

std::optional<IdleReason> reason_for(const Call& call, bool pageable) {
  switch (call.kind) {
    case CallKind::kCompile: return IdleReason::kCompile;
    case CallKind::kAllocate: return IdleReason::kAllocator;
    case CallKind::kSync:
    case CallKind::kStaging:
    case CallKind::kBlockingCopy: return IdleReason::kHostSync;
    default: break;
  }
  if (pageable) return IdleReason::kHostSync;  // a copy of pageable memory blocks the host
  return std::nullopt;
}

void make_disjoint(PagedTable<IdlePiece>& pieces) {
  stable_sort_by(pieces, &Interval::start);
  Nanos covered = kEarliestTime;
  pieces.edit_each([&](IdlePiece& piece) {
    piece.start = std::max(piece.start, covered);
    covered = std::max(covered, piece.end);
  });
  pieces.erase_if([](const IdlePiece& piece) { return piece.empty(); });
}

PagedTable<IdlePiece> find_stalls(PagedTable<Interval> active, Interval capture) {
  stable_sort_by(active, &Interval::start);
  active.push_back({capture.end, capture.end});
  PagedTable<IdlePiece> stalls(active.pager());
  Nanos since = capture.start;
  for (const Interval& times : active) {
    if (times.start - since >= HostActivity::kMinStall) {
      stalls.push_back({{since, times.start}, IdleReason::kHostStall});
    }
    since = std::max(since, times.end);
  }
  return stalls;
}

/// CUDA loads a kernel when it is first launched. Returns the first launches that took long while
/// the device had nothing else to do, unless later launches are as often slow.
PagedTable<IdlePiece> find_lazy_loads(const Trace& trace, const Links& links) {
  constexpr Nanos kMinLoading = 1ms;
  std::vector<bool> is_loaded(trace.symbols->strings.size());
  PagedTable<IdlePiece> loads(trace.pager());
  std::size_t slow_later_launches = 0;
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Work& work = trace.work[i];
    const bool is_first = !is_loaded[index_of(work.name)];
    is_loaded[index_of(work.name)] = true;
    const Row launch = links.launch[i];
    if (launch == kNoRow || trace.calls[launch].kind != CallKind::kLaunch) continue;
    const Call& call = trace.calls[launch];
    const Interval loading{call.start, std::min(call.end, work.start)};
    if (loading.length() < kMinLoading || work.start - call.end >= kBacklog) continue;
    if (is_first) {
      loads.push_back({loading, IdleReason::kCompile, launch});
    } else {
      ++slow_later_launches;
    }
  }
  if (slow_later_launches >= loads.size()) loads.clear();
  return loads;
}

}  // namespace

HostActivity::HostActivity(const Trace& trace, Interval capture, const Links& links,
                           std::optional<LaneId> main_lane)
    : layers_(kLayers, PagedTable<IdlePiece>(trace.pager())), blocking_calls_(trace.pager()) {
  // Helper threads wait and allocate too, but that delays no kernel.
  std::vector<bool> drives_device(trace.symbols->lanes.size());
  PagedTable<bool> pageable(trace.pager(), trace.calls.size());
  if (main_lane) drives_device[index_of(*main_lane)] = true;
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Row launch = links.launch[i];
    if (launch == kNoRow) continue;
    if (trace.work[i].pageable) pageable.edit(launch) = true;
    if (trace.work[i].kind == WorkKind::kKernel) {
      drives_device[index_of(trace.calls[launch].lane)] = true;
    }
  }
  layers_[index_of(IdleReason::kCompile)] = find_lazy_loads(trace, links);
  PagedTable<Interval> active(trace.pager());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool from_any_thread = call.kind == CallKind::kCompile || call.kind == CallKind::kStaging;
    if (!drives_device[index_of(call.lane)] && !from_any_thread) continue;
    const std::optional<IdleReason> reason = reason_for(call, pageable[row]);
    if (reason || links.has_work[row] || call.kind == CallKind::kLaunch) {
      active.push_back({call.start, std::max(call.end, call.start + 1ns)});
    }
    if (!reason) continue;
    layers_.at(index_of(*reason)).push_back({call, *reason, row});
    if (*reason != IdleReason::kCompile) blocking_calls_.push_back({call, *reason, row});
  }
  for (PagedTable<IdlePiece>& layer : layers_) make_disjoint(layer);
  layers_[index_of(IdleReason::kHostStall)] = find_stalls(std::move(active), capture);
  stable_sort_by(blocking_calls_, &Interval::end);
}

std::size_t HostActivity::piece_after(std::size_t layer, Nanos time) const {
  std::size_t& hint = hints_.mine().at(layer);
  hint = upper_bound_near(layers_[layer], hint, time, &Interval::end);
  return hint;
}

void HostActivity::explain(Interval interval, const std::function<void(const IdlePiece&)>& visit,
                           std::size_t layer) const {
  if (interval.empty()) return;
  if (layer == layers_.size()) {
    visit({interval, IdleReason::kLaunchBound});
    return;
  }
  const PagedTable<IdlePiece>& pieces = layers_[layer];
  for (std::size_t i = piece_after(layer, interval.start);
       i < pieces.size() && pieces[i].start < interval.end; ++i) {
    const IdlePiece piece = pieces[i];
    const Interval shared = intersect(interval, piece);
    explain({interval.start, shared.start}, visit, layer + 1);
    visit({shared, piece.reason, piece.call});
    interval.start = shared.end;
  }
  explain(interval, visit, layer + 1);
}

Nanos HostActivity::compiling(Interval interval) const {
  constexpr std::size_t kLayer = index_of(IdleReason::kCompile);
  const PagedTable<IdlePiece>& pieces = layers_[kLayer];
  Nanos time{};
  for (std::size_t i = piece_after(kLayer, interval.start);
       i < pieces.size() && pieces[i].start < interval.end; ++i) {
    time += intersect(interval, pieces[i]).length();
  }
  return time;
}

void IdleTracker::collect_blocking_calls(Nanos until) {
  const PagedTable<IdlePiece>& blocking_calls = host_.blocking_calls();
  for (; next_blocking_call_ < blocking_calls.size() &&
         blocking_calls[next_blocking_call_].end <= until;
       ++next_blocking_call_) {
    last_blocking_call_ = blocking_calls[next_blocking_call_];
    if (lost_lead_ <= 0ns || last_blocking_call_.length() >= costliest_.length() ||
        last_blocking_call_.reason == costliest_.reason) {
      costliest_ = last_blocking_call_;
    }
    lost_lead_ += std::min(last_blocking_call_.length(), kLatestTime - std::max(lost_lead_, 0ns));
  }
  lost_lead_ = std::max(lost_lead_, 0ns);
}

void IdleTracker::note_work(Row work) {
  const Row launch = links_.launch[work];
  if (launch == kNoRow || trace_.work[work].start - trace_.calls[launch].end < kBacklog) return;
  if (last_blocking_call_.end > trace_.calls[launch].start) return;
  collect_blocking_calls(trace_.calls[launch].start);
  lost_lead_ = 0ns;
}

void IdleTracker::charge_launches(IdlePiece piece, Nanos gap_start,
                                  const std::function<void(const IdlePiece&)>& visit) {
  collect_blocking_calls(piece.start);
  // If a sync drained the queue, the whole gap until the queue is refilled is charged to it.
  const bool refilling = last_blocking_call_.reason == IdleReason::kHostSync &&
                         last_blocking_call_.start < gap_start &&
                         last_blocking_call_.end >= gap_start;
  IdlePiece blamed = costliest_;
  Nanos charged = std::min(piece.length(), lost_lead_);
  if (refilling) {
    blamed = last_blocking_call_;
    charged = piece.length();
  }
  lost_lead_ -= std::min(lost_lead_, charged);
  if (charged > 0ns) visit({{piece.start, piece.start + charged}, blamed.reason, blamed.call});
  piece.start += charged;
  if (!piece.empty()) visit(piece);
}

void IdleTracker::explain(Interval gap, Row next,
                          const std::function<void(const IdlePiece&)>& visit) {
  const std::size_t lost_before = next_lost_;
  while (next_lost_ < links_.lost.size() && links_.lost[next_lost_] < gap.end) ++next_lost_;
  if (next != kNoRow && links_.launched[next] == kBeforeCapture) {
    visit({gap, IdleReason::kQueue});
    return;
  }
  const bool may_hide_lost_kernels = next_lost_ > lost_before;
  bool host_is_recorded = !trace_.calls.empty();
  if (next != kNoRow) host_is_recorded = links_.launch[next] != kNoRow;
  if (may_hide_lost_kernels || !host_is_recorded) {
    visit({gap, IdleReason::kUnknown});
    return;
  }
  // The host is to blame until the next work has reached the device's queue.
  Nanos launched = gap.end;
  if (next != kNoRow) launched = trace_.calls[links_.launch[next]].end;
  Nanos queued = gap.start;
  if (launched > gap.start) queued = std::min(gap.end, launched + kLaunchLatency);
  host_.explain({gap.start, queued}, [&](const IdlePiece& piece) {
    if (piece.reason == IdleReason::kLaunchBound) {
      charge_launches(piece, gap.start, visit);
      return;
    }
    if (piece.reason == IdleReason::kHostSync || piece.reason == IdleReason::kAllocator) {
      collect_blocking_calls(piece.start);
      lost_lead_ -= piece.length();  // no lead is lost while the device is idle anyway
    }
    visit(piece);
  });
  if (queued < gap.end) visit({{queued, gap.end}, IdleReason::kQueue});
}

}  // namespace laptime
