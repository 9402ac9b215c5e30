#include "laptime/analysis/rank/idle_blame.h"

#include "laptime/model/trace/trace.h"

namespace laptime {
namespace {

/// Returns the innermost span on `lane` that covers at least half of `time`.
template <typename SpanType>
Row covering(const PagedTable<SpanType>& spans, const Nesting<SpanType>& nesting, Interval time,
             LaneId lane) {
  const Nanos middle = time.start + time.length() / 2;
  Row row = nesting.around({{middle, middle}, {}, lane});
  while (row != kNoRow && intersect(spans[row], time).length() < time.length() / 2) {
    row = nesting.parent(row);
  }
  return row;
}

/// A hook that offloads what backward needs runs inside the convolution or the attention.
bool is_copy_by_hook(const Trace& trace, const Context& context) {
  return context.owner != context.inner &&
         trace.text(trace.operators[context.inner].name) == "aten::copy_";
}

}  // namespace

Blame blame(const Trace& trace, const HostContext& host, const IdlePiece& piece,
            std::optional<LaneId> lane) {
  if (piece.call != kNoRow) {
    const Call& call = trace.calls[piece.call];
    const Context context = host.of_call(call);
    Blame blamed{.name = call.name, .origin = host.origin(context, call)};
    blamed.origin.forward = {};
    if (piece.reason == IdleReason::kHostSync) {
      blamed.instance =
          is_copy_by_hook(trace, context) ? context.inner : host.outermost(context.inner);
    }
    if (blamed.instance != kNoRow) blamed.name = trace.operators[blamed.instance].name;
    return blamed;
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
