// Each kind of event costs the host a fixed multiple of what a kernel launch takes there, which
// allows for slower and faster hosts. The multiples were fitted to the tuning runs of
// benchmarks/predict, with PyTorch's profiler.
#include "laptime/analysis/rank/profiler_cost.h"

#include "laptime/analysis/rank/dependencies.h"
#include "laptime/base/statistics.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

constexpr double kOperatorCost = 0.51;
constexpr double kShapesCost = 0.14;  // more for each operator
constexpr double kFrameCost = 0.11;
constexpr double kAllocationCost = 0.06;
constexpr double kCallCost = 0.13;
constexpr double kLaunchCost = 0.25;

// A launch that takes longer was blocked, which says nothing of the host's speed.
constexpr Nanos kSlowestLaunch = 16us;
constexpr Nanos kUsualLaunch = 6us;
// A profiler prepares each node of a graph at each launch. Without one, a launch takes this long.
constexpr Nanos kGraphLaunch = 12us;
// Some of any stretch is the program's own.
constexpr double kMaxShareOfStretch = 0.8;
// An event's cost may fall after its start, in the next stretch, but not much later.
constexpr double kMaxOwedLaunches = 10;

/// Returns the median of a sample of the launches that were not blocked.
double usual_launch_ns(const Trace& trace) {
  constexpr std::size_t kRuns = 16;
  constexpr std::size_t kCallsInRun = 512;
  const std::size_t stride = std::max(trace.calls.size() / kRuns, kCallsInRun);
  std::vector<double> lengths;
  for (std::size_t first = 0; first < trace.calls.size(); first += stride) {
    for (std::size_t row = first; row < std::min(first + kCallsInRun, trace.calls.size()); ++row) {
      const Call& call = trace.calls[row];
      if (call.kind == CallKind::kLaunch && call.length() <= kSlowestLaunch) {
        lengths.push_back(to_double(call.length()));
      }
    }
  }
  return median(std::move(lengths)).value_or(to_double(kUsualLaunch));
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

      unit_ns_(usual_launch_ns(rank.trace)) {
  // Other profilers' operators are ranges that cost about as much as a call does.
  operator_cost_ = kCallCost;
  if (!properties.contains(kProfilerProperty)) {
    const auto shapes = properties.find("record_shapes");
    const bool has_shapes = shapes != properties.end() && shapes->second == "1";
    operator_cost_ = kOperatorCost + (has_shapes ? kShapesCost : 0);
  }
  for (const LaneId lane : lanes_that_drive_device(rank)) cursors_.push_back({lane});
}

double ProfilerCost::cost_of_calls(Interval stretch, Cursor& cursor) {
  const std::size_t count = count_starts(trace_.calls, cursor.lane, stretch, cursor.next_call);
  double cost = 0;
  for (std::size_t row = cursor.next_call - count; row < cursor.next_call; ++row) {
    const Call& call = trace_.calls[row];
    cost += call.kind == CallKind::kLaunch ? kLaunchCost : kCallCost;
    if (call.kind == CallKind::kGraphLaunch)
      in_graph_launch_ = {call.start + kGraphLaunch, call.end};
  }
  return cost;
}

Nanos ProfilerCost::of_host(Interval stretch) {
  for (Cursor& cursor : cursors_) {
    const auto count = [&](const auto& spans, std::size_t& next) {
      return static_cast<double>(count_starts(spans, cursor.lane, stretch, next));
    };
    owed_ns_ += unit_ns_ * (operator_cost_ * count(trace_.operators, cursor.next_operator) +
                            kFrameCost * count(trace_.frames, cursor.next_frame) +
                            kAllocationCost * count(trace_.allocations, cursor.next_allocation) +
                            cost_of_calls(stretch, cursor));
  }
  const Nanos of_graph = intersect(stretch, in_graph_launch_).length();
  const Nanos most = fraction_of(stretch.length() - of_graph, kMaxShareOfStretch);
  const Nanos cost = std::min(to_nanos(owed_ns_), most);
  owed_ns_ = std::clamp(owed_ns_ - to_double(cost), 0.0, kMaxOwedLaunches * unit_ns_);
  return of_graph + cost;
}

Nanos ProfilerCost::of_latency(const Call& launch, Nanos latency) {
  if (launch.kind == CallKind::kGraphLaunch) return std::max(latency - kGraphLaunch, 0ns);
  return 0ns;
}

}  // namespace laptime
