#include "laptime/analysis/rank/idle_blame.h"

namespace laptime {
namespace {

template <typename SpanType>
Row covering(const std::vector<SpanType>& spans, const Nesting<SpanType>& nesting, Interval time,
             LaneId lane) {
  const Nanos middle = time.start + time.length() / 2;
  Row row = nesting.around({{middle, middle}, {}, lane});
  while (row != kNoRow && intersect(spans[row], time).length() < time.length() / 2) {
    row = nesting.parent(row);
  }
  return row;
}

}  // namespace

Blame blame(const Trace& trace, const HostContext& host, const IdlePiece& piece,
            std::optional<LaneId> lane) {
  if (piece.call != kNoRow) {
    const Call& call = trace.calls[piece.call];
    const Context context = host.of_call(call);
    const Row outer =
        piece.reason == IdleReason::kHostSync ? host.outermost(context.inner) : kNoRow;
    Origin origin = host.origin(context, call);
    origin.forward = {};
    return {outer == kNoRow ? call.name : trace.operators[outer].name, outer, origin};
  }
  if (piece.reason != IdleReason::kHostStall || !lane) return {};
  const Row op = covering(trace.operators, host.operators(), piece, *lane);
  const Row frame = covering(trace.frames, host.sites().frames(), piece, *lane);
  Blame blamed{.origin = {host.sites().of_frame(frame)}};
  if (frame != kNoRow) blamed.name = trace.frames[frame].name;
  if (op != kNoRow) blamed.name = trace.operators[op].name;
  return blamed;
}

}  // namespace laptime
