#include "laptime/analysis/rank/idle.h"

#include "laptime/base/sorted.h"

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
    default: return pageable ? std::optional(IdleReason::kHostSync) : std::nullopt;
  }
}

void make_disjoint(std::vector<IdlePiece>& pieces) {
  put_in_order(pieces, &Interval::start);
  Nanos covered = kEarliestTime;
  for (IdlePiece& piece : pieces) {
    piece.start = std::max(piece.start, covered);
    covered = std::max(covered, piece.end);
  }
  std::erase_if(pieces, [](const IdlePiece& piece) { return piece.empty(); });
}

std::vector<IdlePiece> find_stalls(std::vector<IdlePiece> active, Interval capture) {
  make_disjoint(active);
  active.push_back({{capture.end, capture.end}});
  std::vector<IdlePiece> stalls;
  Nanos since = capture.start;
  for (const IdlePiece& piece : active) {
    if (piece.start - since >= HostActivity::kShortestStall) {
      stalls.push_back({{since, piece.start}, IdleReason::kHostStall});
    }
    since = piece.end;
  }
  return stalls;
}

}  // namespace

HostActivity::HostActivity(const Trace& trace, Interval capture, const Links& links,
                           std::optional<LaneId> main_lane) {
  // Helper threads wait and allocate too, but hold up no kernels by it.
  std::vector<bool> drives_device(trace.symbols->lanes.size());
  std::vector<bool> pageable(trace.calls.size());
  if (main_lane) drives_device[index_of(*main_lane)] = true;
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Row launch = links.launch[i];
    if (launch == kNoRow) continue;
    if (trace.work[i].pageable) pageable[launch] = true;
    if (trace.work[i].kind == WorkKind::kKernel) {
      drives_device[index_of(trace.calls[launch].lane)] = true;
    }
  }
  std::vector<IdlePiece> active;
  active.reserve(trace.calls.size() + 1);
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool from_any_thread = call.kind == CallKind::kCompile || call.kind == CallKind::kStaging;
    if (!drives_device[index_of(call.lane)] && !from_any_thread) continue;
    const std::optional<IdleReason> reason = reason_for(call, pageable[row]);
    if (reason || links.has_work[row] || call.kind == CallKind::kLaunch) {
      active.push_back({{call.start, std::max(call.end, call.start + 1ns)}});
    }
    if (!reason) continue;
    layers_.at(index_of(*reason)).push_back({call, *reason, row});
    if (*reason != IdleReason::kCompile) blockers_.push_back({call, *reason, row});
  }
  for (std::vector<IdlePiece>& layer : layers_) make_disjoint(layer);
  layers_[index_of(IdleReason::kHostStall)] = find_stalls(std::move(active), capture);
  std::ranges::stable_sort(blockers_, {}, &Interval::end);
}

void HostActivity::explain(Interval interval, const std::function<void(const IdlePiece&)>& visit,
                           std::size_t layer) const {
  if (interval.empty()) return;
  if (layer == layers_.size()) return visit({interval, IdleReason::kLaunchBound});
  const std::vector<IdlePiece>& pieces = layers_[layer];
  for (auto piece = std::ranges::upper_bound(pieces, interval.start, {}, &Interval::end);
       piece != pieces.end() && piece->start < interval.end; ++piece) {
    const Interval shared = intersect(interval, *piece);
    explain({interval.start, shared.start}, visit, layer + 1);
    visit({shared, piece->reason, piece->call});
    interval.start = shared.end;
  }
  explain(interval, visit, layer + 1);
}

void IdleTracker::collect_blockers(Nanos until) {
  const std::vector<IdlePiece>& blockers = host_.blockers();
  for (; next_blocker_ < blockers.size() && blockers[next_blocker_].end <= until; ++next_blocker_) {
    blocker_ = blockers[next_blocker_];
    if (lost_lead_ <= 0ns || blocker_.length() >= costliest_.length() ||
        blocker_.reason == costliest_.reason) {
      costliest_ = blocker_;
    }
    lost_lead_ += std::min(blocker_.length(), kLatestTime - std::max(lost_lead_, 0ns));
  }
  lost_lead_ = std::max(lost_lead_, 0ns);
}

void IdleTracker::note_work(Row work) {
  const Row launch = links_.launch[work];
  if (launch == kNoRow || trace_.work[work].start - trace_.calls[launch].end < kBacklog) return;
  if (blocker_.end > trace_.calls[launch].start) return;
  collect_blockers(trace_.calls[launch].start);
  lost_lead_ = 0ns;
}

void IdleTracker::charge_launches(IdlePiece piece, Nanos gap_start,
                                  const std::function<void(const IdlePiece&)>& visit) {
  collect_blockers(piece.start);
  const bool refilling = blocker_.reason == IdleReason::kHostSync && blocker_.start < gap_start &&
                         blocker_.end >= gap_start;
  const IdlePiece& blamed = refilling ? blocker_ : costliest_;
  const Nanos charged = refilling ? piece.length() : std::min(piece.length(), lost_lead_);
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
    return visit({gap, IdleReason::kQueue});
  }
  const Row launch = next == kNoRow ? kNoRow : links_.launch[next];
  if (next_lost_ > lost_before || (next == kNoRow ? trace_.calls.empty() : launch == kNoRow)) {
    return visit({gap, IdleReason::kUnknown});
  }
  const Nanos launched = launch == kNoRow ? gap.end : trace_.calls[launch].end;
  const Nanos queued =
      launched <= gap.start ? gap.start : std::min(gap.end, launched + kLaunchLatency);
  host_.explain({gap.start, queued}, [&](const IdlePiece& piece) {
    if (piece.reason == IdleReason::kLaunchBound) return charge_launches(piece, gap.start, visit);
    if (piece.reason == IdleReason::kHostSync || piece.reason == IdleReason::kAllocator) {
      collect_blockers(piece.start);
      lost_lead_ -= piece.length();  // no lead is lost while the device is idle anyway
    }
    visit(piece);
  });
  if (queued < gap.end) visit({{queued, gap.end}, IdleReason::kQueue});
}

}  // namespace laptime
