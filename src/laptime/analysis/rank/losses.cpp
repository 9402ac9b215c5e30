#include "laptime/analysis/rank/losses.h"

#include <set>

namespace laptime {
namespace {

// Fewer operators without a launch may be work on the host that happens to look the same.
constexpr std::size_t kMinOperatorsWithoutLaunch = 3;

using OperatorKinds = std::set<std::pair<StringId, ArgumentsId>>;

OperatorKinds launching_kinds(const Trace& trace, const std::vector<bool>& has_work) {
  const Nesting<Operator> nesting(trace.operators);
  OperatorKinds kinds;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    if (!has_work[row] || trace.calls[row].kind != CallKind::kLaunch) continue;
    const Row op = nesting.around(trace.calls[row]);
    if (op != kNoRow) kinds.emplace(trace.operators[op].name, trace.operators[op].arguments);
  }
  return kinds;
}

}  // namespace

std::vector<Row> launches_without_kernels(const Trace& trace, const std::vector<bool>& has_work) {
  // A launch has not lost its kernel if the runtime or driver call around or inside it has the
  // kernel.
  const Nesting<Call> nesting(trace.calls);
  std::vector<bool> has_kernel = has_work;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Row parent = nesting.parent(row);
    if (parent == kNoRow || trace.calls[parent].end < trace.calls[row].end) continue;
    if (has_work[parent]) has_kernel[row] = true;
    if (has_work[row]) has_kernel[parent] = true;
  }
  std::vector<std::tuple<Nanos, CallKind, Row>> events;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool launches = call.correlation != Correlation::kNone &&
                          (call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch);
    if ((launches && !has_kernel[row]) || call.kind == CallKind::kBeginCapture ||
        call.kind == CallKind::kEndCapture) {
      events.emplace_back(call.start, call.kind, row);
    }
  }
  std::ranges::sort(events);
  std::vector<Row> lost;
  bool capturing = false;  // launches that are recorded into a graph run nothing
  for (const auto& [time, kind, row] : events) {
    if (kind == CallKind::kBeginCapture || kind == CallKind::kEndCapture) {
      capturing = kind == CallKind::kBeginCapture;
    } else if (!capturing) {
      lost.push_back(row);
    }
  }
  return lost;
}

std::vector<Nanos> operators_after_last_call(const Trace& trace,
                                             const std::vector<bool>& has_work) {
  if (trace.work.empty() || trace.calls.empty()) return {};
  std::vector<std::optional<Nanos>> last_call(trace.symbols->lanes.size());
  for (const Call& call : trace.calls) last_call[index_of(call.lane)] = call.start;
  std::vector<const Operator*> late;
  for (const Operator& op : trace.operators) {
    std::optional<Nanos>& last = last_call[index_of(op.lane)];
    if (!last && op.role == OperatorRole::kBackwardNode) last = kEarliestTime;
    if (last && op.start > *last) late.push_back(&op);
  }
  // In a truncated file, whole kinds of operator may have lost every launch.
  if (!trace.cut_short && !late.empty()) {
    const OperatorKinds kinds = launching_kinds(trace, has_work);
    std::erase_if(late, [&](const Operator* op) {
      return !kinds.contains({op->name, op->arguments});
    });
    if (late.size() < kMinOperatorsWithoutLaunch) return {};
  }
  std::vector<Nanos> starts;
  starts.reserve(late.size());
  for (const Operator* op : late) starts.push_back(op->start);
  return starts;
}

std::vector<Nanos> launching_operators(const Trace& trace, const std::vector<bool>& has_work) {
  const OperatorKinds kinds = launching_kinds(trace, has_work);
  std::vector<Nanos> starts;
  for (const Operator& op : trace.operators) {
    if (kinds.contains({op.name, op.arguments})) starts.push_back(op.start);
  }
  return starts;
}

}  // namespace laptime
