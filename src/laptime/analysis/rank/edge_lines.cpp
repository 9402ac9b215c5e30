#include "laptime/analysis/rank/edge_lines.h"

namespace laptime {

EdgeLines::EdgeLines(const TracedRank& rank, Interval within)
    : rank_(rank), describer_(rank.trace, rank.collectives) {
  const PagedTable<Work>& all = rank.trace.work;
  for (std::size_t row = lower_bound_near(all, 0, within.start, &Span::start);
       row < all.size() && all[row].start <= within.end; ++row) {
    if (all[row].pageable && all[row].direction == Direction::kToDevice) {
      uploads_.insert(rank.links.launch[row]);
    }
  }
}

std::uint32_t EdgeLines::number(const LineKey& key) {
  const auto [known, is_new] = numbers_.try_emplace(key, keys_.size());
  if (is_new) keys_.push_back(key);
  return known->second;
}

std::uint32_t EdgeLines::idle_line(IdleReason reason, ScopeId scope) {
  const auto [known, is_new] = idle_lines_.try_emplace({reason, scope});
  if (is_new) {
    known->second = number({{Category::kIdle, std::string(name_of(reason))},
                            Phase::kUnknown,
                            rank_.host.scopes().path(scope)});
  }
  return known->second;
}

std::uint32_t EdgeLines::of_work(Row work) {
  const Context context = rank_.line_context_of(work);
  const WorkKey key =
      describer_.key_of(work, rank_.categories[work], rank_.launch_of(work), context);
  const auto [known, is_new] = work_lines_.try_emplace({key, context.scope});
  if (is_new) {
    known->second =
        number({describer_.describe(key), key.phase, rank_.host.scopes().path(context.scope)});
  }
  return known->second;
}

bool EdgeLines::is_uploading(Row call) const {
  if (call == kNoRow) return false;
  const CallKind kind = rank_.trace.calls[call].kind;
  // A framework makes a copy block by waiting for it in its very next call.
  const bool waits_for_upload = kind == CallKind::kSync && call > 0 && uploads_.contains(call - 1);
  return kind == CallKind::kStaging || uploads_.contains(call) || waits_for_upload;
}

StepEdge EdgeLines::of_wait(Row call) {
  IdleReason reason = IdleReason::kHostSync;
  if (call != kNoRow) {
    const CallKind kind = rank_.trace.calls[call].kind;
    if (kind == CallKind::kAllocate) reason = IdleReason::kAllocator;
    if (kind == CallKind::kLaunch || kind == CallKind::kGraphLaunch) {
      reason = IdleReason::kLaunchBound;
    }
  }
  return {.kind = is_uploading(call) ? EdgeKind::kUploadWait : EdgeKind::kWait,
          .line = idle_line(reason, {})};
}

void EdgeLines::split_host_time(Interval time,
                                const std::function<void(Interval, StepEdge)>& visit) {
  const std::optional<LaneId> lane = rank_.host.main_lane();
  rank_.activity.explain(time, [&](const IdlePiece& piece) {
    const auto add = [&](Interval part, ScopeId scope) {
      visit(part, {.length = part.length(),
                   .kind = is_uploading(piece.call) ? EdgeKind::kUploading : EdgeKind::kHost,
                   .line = idle_line(piece.reason, scope)});
    };
    if (lane) {
      rank_.host.scopes().split(*lane, piece, add);
    } else {
      add(piece, {});
    }
  });
}

}  // namespace laptime
