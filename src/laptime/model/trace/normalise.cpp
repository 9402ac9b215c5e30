#include "laptime/model/trace/normalise.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <tuple>

#include "laptime/base/interval_set.h"
#include "laptime/base/table_index.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/extent.h"
#include "laptime/model/trace/overruns.h"

namespace laptime {
namespace {

/// A kernel that ever ran in less time than this may have had its length rounded to zero.
constexpr Nanos kMaxRoundedToZero = 2us;
/// Events at time 0 were not captured if all others begin later than this, and also later than
/// so many times their own extent. A clock that starts with the capture leaves no such gap.
constexpr Nanos kMinGapAfterZero = 1s;
constexpr int kMinGapInExtents = 10;
/// A device that did this many times less work than the busiest one takes no part in the job.
constexpr int kIdleDeviceFactor = 100;

/// Drops the kernels that lost their end, and returns their count. Rounding can leave a very short
/// kernel with no length, but not one that is long in all its other calls.
std::size_t drop_empty_kernels(PagedTable<Work>& work) {
  const auto is_empty_kernel = [](const Work& w) {
    return w.kind == WorkKind::kKernel && w.empty();
  };
  if (std::ranges::none_of(work, is_empty_kernel)) return 0;
  std::map<StringId, Nanos> shortest;
  for (const Work& w : work) {
    if (w.empty()) continue;
    Nanos& length = shortest.try_emplace(w.name, w.length()).first->second;
    length = std::min(length, w.length());
  }
  return work.erase_if(
      [&](const Work& w) { return is_empty_kernel(w) && shortest[w.name] > kMaxRoundedToZero; });
}

/// Profilers write 0 for a time that they did not capture. A trace may also truly begin at 0, so
/// such a start is believed unless it has no length or lies far before all others.
void drop_uncaptured(Trace& trace) {
  std::atomic<bool> any_at_zero = false;
  const Interval rest = extent_of(trace, [&](const Span& span) {
    if (span.start == 0ns) any_at_zero = true;
    return span.start != 0ns;
  });
  const bool is_far =
      rest.start > kMinGapAfterZero && rest.start / kMinGapInExtents > rest.length();
  std::size_t dropped = drop_empty_kernels(trace.work);
  for_each_table([&](auto table) {
    if (!any_at_zero) return;
    dropped += (trace.*table).erase_if([&](const Span& span) {
      return span.start == 0ns && (is_far || span.end == 0ns);
    });
  });
  if (dropped == 0) return;
  trace.warnings.push_back(
      {"missing-times", "left out " + count_of(dropped, "event") + " whose time was not captured"});
}

/// Drops the work of devices that did almost none. A stray memset makes a context on another GPU,
/// which would halve every mean over devices.
void drop_idle_devices(Trace& trace) {
  if (trace.devices.size() < 2) return;
  std::vector<double> busy(trace.devices.size());
  for (const Work& work : trace.work) busy[index_of(work.device)] += to_double(work.length());
  const double min_busy = std::ranges::max(busy) / kIdleDeviceFactor;
  const auto is_stray = [&](const Work& work) { return busy[index_of(work.device)] < min_busy; };
  if (std::ranges::none_of(trace.work, is_stray)) return;
  TableIndex<Correlation> dropped_launches(trace.pager());
  TableIndex<Correlation> kept_launches(trace.pager());
  for (const Work& work : trace.work) {
    (is_stray(work) ? dropped_launches : kept_launches).add(work.correlation);
  }
  const std::size_t dropped = trace.work.erase_if(is_stray);
  // The launches of the dropped work must not seem to have lost their kernels.
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Correlation id = trace.calls[row].correlation;
    if (dropped_launches.contains(id) && !kept_launches.contains(id)) {
      trace.calls.edit(row).correlation = Correlation::kNone;
    }
  }
  trace.warnings.push_back({"idle-device", "left out " + count_of(dropped, "event") +
                                               " of a device that did under 1% of another's work"});
}

/// Sorts the devices by their numbers, and removes any whose every event was dropped.
void order_devices(Trace& trace) {
  if (trace.devices.size() == 1 && !trace.work.empty()) return;
  std::vector<bool> used(trace.devices.size());
  for (const Work& work : trace.work) used[index_of(work.device)] = true;
  std::vector<Device> kept;
  std::vector<DeviceId> ids(used.size());
  std::vector<std::size_t> order(used.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return trace.devices[i].index; });
  for (const std::size_t i : order) {
    ids[i] = static_cast<DeviceId>(kept.size());
    if (used[i]) kept.push_back(trace.devices[i]);
  }
  trace.devices = std::move(kept);
  for (Row row = 0; row < trace.work.size(); ++row) {
    const DeviceId old = trace.work[row].device;
    if (ids[index_of(old)] != old) trace.work.edit(row).device = ids[index_of(old)];
  }
}

/// Orders what remains when two spans have the same lane and times.
class TieBreak {
 public:
  explicit TieBreak(const Symbols& symbols) : symbols_(symbols) {}

  template <typename SpanType>
  [[nodiscard, gnu::noinline]] bool is_before(const SpanType& a, const SpanType& b) const {
    return (*this)(a) < (*this)(b);
  }

 private:
  auto operator()(const Span& s) const { return symbols_.strings[s.name]; }
  auto operator()(const Call& c) const { return std::tuple(c.correlation, name(c)); }
  auto operator()(const Annotation& a) const {
    return std::tuple(a.order, name(a), contents(a.arguments));
  }
  auto operator()(const Operator& o) const {
    return std::tuple(o.order, name(o), o.sequence, contents(o.arguments));
  }
  auto operator()(const Allocation& a) const { return std::tuple(a.order, a.address, a.bytes); }
  auto operator()(const Work& w) const {
    return std::tuple(w.correlation, name(w), w.kind, w.bytes);
  }

  [[nodiscard]] std::string_view name(const Span& span) const { return (*this)(span); }

  [[nodiscard]] std::string contents(ArgumentsId id) const {
    std::string text;
    for (const Argument& argument : symbols_.arguments[id]) {
      for (const auto size : argument.dims) text += std::to_string(size) + ",";
      text.append(argument.dtype).append(argument.value);
    }
    return text;
  }

  const Symbols& symbols_;
};

template <typename SpanType>
void sort_table(PagedTable<SpanType>& rows, const Symbols& symbols) {
  const auto sort_key = [](const SpanType& row) {
    if constexpr (std::is_same_v<SpanType, Work>) {
      return std::tuple(row.start.count(), row.end.count(), row.lane);
    } else {
      return std::tuple(row.lane, row.start.count(), -row.end.count());
    }
  };
  const TieBreak tie_break(symbols);
  stable_sort(rows, [&](const SpanType& a, const SpanType& b) {
    const auto order = sort_key(a) <=> sort_key(b);
    if (std::is_eq(order)) return tie_break.is_before(a, b);
    return std::is_lt(order);
  });
}

/// Kineto can give the calls of the thread that computes gradients the number of a thread that has
/// ended. Such calls, on a lane with no operators, go to the lane whose operators they lie in.
void rejoin_backward_calls(Trace& trace) {
  constexpr double kMinShareInside = 0.9;

  if (trace.operators.empty()) return;
  std::map<LaneId, IntervalSet> backward;  // of the lanes that have no calls
  std::vector<bool> has_operators(trace.symbols->lanes.size());
  std::vector<bool> has_calls(has_operators.size());
  for (const Call& call : trace.calls) has_calls[index_of(call.lane)] = true;
  for (const Operator& op : trace.operators) {
    has_operators[index_of(op.lane)] = true;
    if (op.role == OperatorRole::kBackwardNode && !has_calls[index_of(op.lane)]) {
      backward.try_emplace(op.lane, trace.pager()).first->second.add(op);
    }
  }
  if (backward.size() != 1) return;
  const LaneId home = backward.begin()->first;
  const IntervalSet& times = backward.begin()->second;
  struct StrayCalls {
    double inside = 0;
    double all = 0;
  };
  std::map<LaneId, StrayCalls> strays;
  for (const Call& call : trace.calls) {
    if (has_operators[index_of(call.lane)] || call.kind == CallKind::kOther) continue;
    StrayCalls& counts = strays[call.lane];
    ++counts.all;
    if (times.overlap(call) > 0ns) ++counts.inside;
  }
  for (const auto& [lane, counts] : strays) {
    if (counts.inside < kMinShareInside * counts.all) continue;
    for (Row row = 0; row < trace.calls.size(); ++row) {
      if (trace.calls[row].lane == lane) trace.calls.edit(row).lane = home;
    }
    sort_table(trace.calls, *trace.symbols);
    return;
  }
}

}  // namespace

void normalise(Trace& trace) {
  drop_uncaptured(trace);
  drop_idle_devices(trace);
  order_devices(trace);
  // A trace with stacks is mostly frames, which the repairs below do not need.
  PagedTable<Span> frames = std::move(trace.frames);
  auto sorting_frames = start_task(*trace.pager(), [&] { sort_table(frames, *trace.symbols); });
  for_each_table_at_once(trace, [&](auto table) { sort_table(trace.*table, *trace.symbols); });
  rejoin_backward_calls(trace);
  cut_overruns(trace);
  sorting_frames.get();
  trace.frames = std::move(frames);
}

}  // namespace laptime
