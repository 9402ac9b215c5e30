#include "laptime/analysis/rank/losses.h"

#include "laptime/base/hash.h"
#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

// Fewer operators without a launch may be work on the host that happens to look the same.
constexpr std::size_t kMinOperatorsWithoutLaunch = 3;

/// Returns the starts of those `candidates` whose kind, a name and inputs, launches a kernel
/// somewhere in the trace.
PagedTable<Nanos> starts_of_launching(const Trace& trace, const PagedTable<bool>& has_work,
                                      const PagedTable<Operator>& candidates) {
  struct Use {
    std::uint64_t kind;
    std::optional<Nanos> start;  // of a candidate; a launch has none, and so sorts first
  };
  const auto kind_of = [&](const Operator& op) {
    return hash_pair(trace.symbols->arguments.hash(op.arguments), index_of(op.name));
  };
  PagedTable<Use> uses(trace.pager());
  const Nesting<Operator> nesting(trace.operators);
  // A loop has few kinds, so this spares sorting most of their launches.
  constexpr std::size_t kRecentKinds = 4096;
  std::vector<std::uint64_t> recent(kRecentKinds);
  for (Row row = 0; row < trace.calls.size(); ++row) {
    if (!has_work[row] || trace.calls[row].kind != CallKind::kLaunch) continue;
    const Row op = nesting.around(trace.calls[row]);
    if (op == kNoRow) continue;
    const std::uint64_t kind = kind_of(trace.operators[op]);
    if (std::exchange(recent[kind % kRecentKinds], kind) != kind) uses.push_back({kind});
  }
  for (const Operator& op : candidates) uses.push_back({kind_of(op), op.start});
  stable_sort_by(uses, &Use::kind);
  PagedTable<Nanos> starts(trace.pager());
  std::optional<std::uint64_t> launching;
  for (const auto& [kind, start] : uses) {
    if (!start) launching = kind;
    if (start && kind == launching) starts.push_back(*start);
  }
  return starts;
}

}  // namespace

PagedTable<Row> launches_without_kernels(const Trace& trace, const PagedTable<bool>& has_work) {
  // A launch has not lost its kernel if the runtime or driver call around or inside it has the
  // kernel.
  const Nesting<Call> nesting(trace.calls);
  PagedTable<bool> has_kernel = has_work;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Row parent = nesting.parent(row);
    if (parent == kNoRow || trace.calls[parent].end < trace.calls[row].end) continue;
    if (has_work[parent]) has_kernel.edit(row) = true;
    if (has_work[row]) has_kernel.edit(parent) = true;
  }
  struct CallStart {
    Nanos time;
    CallKind kind;
    Row row;
  };
  PagedTable<CallStart> events(trace.pager());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool launches = call.correlation != Correlation::kNone &&
                          (call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch);
    if ((launches && !has_kernel[row]) || call.kind == CallKind::kBeginCapture ||
        call.kind == CallKind::kEndCapture) {
      events.push_back({call.start, call.kind, row});
    }
  }
  stable_sort_by(events, [](const CallStart& event) { return std::pair(event.time, event.kind); });
  PagedTable<Row> lost(trace.pager());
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

PagedTable<Nanos> operators_after_last_call(const Trace& trace, const PagedTable<bool>& has_work) {
  PagedTable<Nanos> starts(trace.pager());
  if (trace.work.empty() || trace.calls.empty()) return starts;
  std::vector<std::optional<Nanos>> last_call(trace.symbols->lanes.size());
  for (const Call& call : trace.calls) last_call[index_of(call.lane)] = call.start;
  PagedTable<Operator> late(trace.pager());
  for (const Operator& op : trace.operators) {
    std::optional<Nanos>& last = last_call[index_of(op.lane)];
    if (!last && op.role == OperatorRole::kBackwardNode) last = kEarliestTime;
    if (last && op.start > *last) late.push_back(op);
  }
  // In a truncated file, whole kinds of operator may have lost every launch.
  if (trace.cut_short) {
    for (const Operator& op : late) starts.push_back(op.start);
  } else if (late.size() >= kMinOperatorsWithoutLaunch) {
    starts = starts_of_launching(trace, has_work, late);
    if (starts.size() < kMinOperatorsWithoutLaunch) starts.clear();
  }
  return starts;
}

PagedTable<Nanos> launching_operators(const Trace& trace, const PagedTable<bool>& has_work) {
  return starts_of_launching(trace, has_work, trace.operators);
}

}  // namespace laptime
