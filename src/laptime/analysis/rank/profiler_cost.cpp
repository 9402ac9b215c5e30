// A profiler slows all of a host's work around the events that it records, and not only the events.
// So where operators and calls are dense, its cost is a fixed share of the time; where they are
// sparse, it is at most so much for each. Shapes, frames and allocations each add a cost of their
// own. The figures were fitted to the runs of benchmarks/predict, with PyTorch's profiler, and are
// of a reference host. Events that always do the same tell how much slower the traced host is.
#include "laptime/analysis/rank/profiler_cost.h"

#include "laptime/analysis/rank/dependencies.h"
#include "laptime/base/statistics.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

constexpr double kDenseShare = 0.41;
// The most that each event costs, in nanoseconds.
constexpr double kOperatorCost = 4600;
constexpr double kRangeCost = 750;  // another profiler's operator
constexpr double kCallCost = 1200;
constexpr double kLaunchCost = 2200;
// What each of these adds, in nanoseconds.
constexpr double kShapesCost = 430;  // for each operator
constexpr double kFrameCost = 430;
constexpr double kAllocationCost = 200;
constexpr double kStepEndCost = 55e3;  // for each end of a step that PyTorch's profiler marks

// What a launch and an aten::empty take on the reference host. One that takes several times as long
// was blocked, which says nothing of the host's speed.
constexpr Nanos kUsualLaunch = 5700ns;
constexpr Nanos kUsualEmpty = 3250ns;
constexpr int kMaxTimesUsual = 4;
// The device leaves this much more between two kernels.
constexpr Nanos kGapCost = 500ns;
// A kernel in a graph is timed this much longer.
constexpr Nanos kReplayedKernelCost = 200ns;
// A profiler prepares each node of a graph at each launch. Without one, a launch takes this long.
constexpr Nanos kGraphLaunch = 12us;
// Some of any stretch is the program's own.
constexpr double kMaxShareOfStretch = 0.8;
// An event's cost may fall after its start, in the next stretch, but not much later.
constexpr double kMaxOwedNs = 100e3;

/// Returns how many times `usual` the wanted spans take, by the median of a sample.
std::optional<double> times_usual(const auto& spans, Nanos usual, const auto& is_wanted) {
  constexpr std::size_t kRuns = 16;
  constexpr std::size_t kSpansInRun = 1024;
  const std::size_t stride = std::max(spans.size() / kRuns, kSpansInRun);
  std::vector<double> ratios;
  for (std::size_t first = 0; first < spans.size(); first += stride) {
    for (std::size_t row = first; row < std::min(first + kSpansInRun, spans.size()); ++row) {
      if (is_wanted(spans[row]) && spans[row].length() <= kMaxTimesUsual * usual) {
        ratios.push_back(to_double(spans[row].length()) / to_double(usual));
      }
    }
  }
  return median(std::move(ratios));
}

double host_slowness(const Trace& trace) {
  const std::optional<double> by_launches = times_usual(
      trace.calls, kUsualLaunch, [](const Call& call) { return call.kind == CallKind::kLaunch; });
  const std::optional<double> by_operators =
      times_usual(trace.operators, kUsualEmpty,
                  [&](const Operator& op) { return trace.text(op.name) == "aten::empty"; });
  if (by_launches && by_operators) return std::sqrt(*by_launches * *by_operators);
  return by_launches.value_or(by_operators.value_or(1));
}

/// Returns as much of `owed` as there is `room` for, and leaves in it what may still come.
double take(double& owed, double room) {
  const double taken = std::min(owed, room);
  owed = std::min(owed - taken, kMaxOwedNs);
  return taken;
}

/// Counts a lane's spans that start within `stretch`, searching from `next`, which it advances.
std::size_t count_starts(const auto& spans, LaneId lane, Interval stretch, std::size_t& next) {
  const auto key = [](const Span& span) { return std::pair(span.lane, span.start); };
  const std::size_t first = lower_bound_near(spans, next, std::pair(lane, stretch.start), key);
  next = lower_bound_near(spans, first, std::pair(lane, stretch.end), key);
  return next - first;
}

}  // namespace

ProfilerCost::ProfilerCost(const TracedRank& rank,
                           const std::map<std::string, std::string>& properties)
    : trace_(rank.trace),

      slowness_(host_slowness(rank.trace)) {
  operator_cost_ = kRangeCost;
  if (!properties.contains(kProfilerProperty)) {
    const auto shapes = properties.find("record_shapes");
    if (shapes != properties.end() && shapes->second == "1") shapes_cost_ = kShapesCost;
    operator_cost_ = kOperatorCost;
    const Markers& markers = rank.steps.markers;
    if (!markers.numbers.empty() && !trace_.operators.empty()) step_ends_ = markers.times;
  }
  for (const LaneId lane : lanes_that_drive_device(rank)) cursors_.push_back({lane});
}

double ProfilerCost::cost_of_calls(Interval stretch, Cursor& cursor) {
  const std::size_t count = count_starts(trace_.calls, cursor.lane, stretch, cursor.next_call);
  double cost = 0;
  for (std::size_t row = cursor.next_call - count; row < cursor.next_call; ++row) {
    const Call& call = trace_.calls[row];
    cost += call.kind == CallKind::kLaunch ? kLaunchCost : kCallCost;
    if (call.kind == CallKind::kGraphLaunch) {
      in_graph_launch_ = {call.start + kGraphLaunch, call.end};
    }
  }
  return cost;
}

Nanos ProfilerCost::of_host(Interval stretch) {
  for (const Nanos end : {stretch.start, stretch.end}) {
    if (std::ranges::binary_search(step_ends_, end)) owed_ns_ += slowness_ * kStepEndCost;
  }
  for (Cursor& cursor : cursors_) {
    const auto count = [&](const auto& spans, std::size_t& next) {
      return static_cast<double>(count_starts(spans, cursor.lane, stretch, next));
    };
    const double operators = count(trace_.operators, cursor.next_operator);
    most_ns_ += slowness_ * (operator_cost_ * operators + cost_of_calls(stretch, cursor));
    owed_ns_ += slowness_ *
                (shapes_cost_ * operators + kFrameCost * count(trace_.frames, cursor.next_frame) +
                 kAllocationCost * count(trace_.allocations, cursor.next_allocation));
  }
  const Nanos of_graph = intersect(stretch, in_graph_launch_).length();
  const double rest = to_double(stretch.length() - of_graph);
  const double of_events = take(most_ns_, kDenseShare * rest);
  return of_graph + to_nanos(of_events + take(owed_ns_, kMaxShareOfStretch * rest - of_events));
}

Nanos ProfilerCost::of_gap(Nanos gap) {
  return std::min(gap, kGapCost);
}

Nanos ProfilerCost::of_replayed(Nanos kernel) {
  return std::min(kernel / 2, kReplayedKernelCost);
}

Nanos ProfilerCost::of_latency(const Call& launch, Nanos latency) {
  if (launch.kind == CallKind::kGraphLaunch) return std::max(latency - kGraphLaunch, 0ns);
  return 0ns;
}

}  // namespace laptime
