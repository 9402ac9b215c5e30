#include "laptime/analysis/rank/summarise.h"

#include <set>

#include "laptime/analysis/rank/collective_table.h"
#include "laptime/analysis/rank/condense.h"
#include "laptime/analysis/rank/ledgers.h"
#include "laptime/analysis/rank/memory.h"
#include "laptime/analysis/rank/timeline.h"
#include "laptime/base/check.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/normalise.h"

namespace laptime {
namespace {

/// Adds up each annotation's calls, host time and ledger time, by name.
std::map<std::string, Stage> find_stages(const TracedRank& rank, const ScopeTimes& scope_times,
                                         std::size_t ledgers) {
  struct Sums {
    double calls = 0;
    Int128 host = 0;
    std::pair<LaneId, Nanos> counted_until{LaneId{}, kEarliestTime};
    std::map<std::size_t, Int128> by_step;
  };
  std::map<std::string, Sums> sums;
  for (const Annotation* annotation : rank.host.scopes().annotations()) {
    if (!rank.steps.is_steady_at(annotation->start)) continue;
    Sums& sum = sums[std::string(rank.trace.text(annotation->name))];
    const std::pair end(annotation->lane, annotation->end);
    if (end <= sum.counted_until) continue;  // inside another of its name
    sum.counted_until = end;
    ++sum.calls;
    sum.host += annotation->length().count();
  }
  for (const auto& [place, time] : scope_times) {
    const Scope path = rank.host.scopes().path(place.first);
    for (const std::string& name : std::set(path.begin(), path.end())) {
      sums[name].by_step[place.second] += time;
    }
  }
  const std::size_t steady = rank.steps.steady_count();
  std::map<std::string, Stage> stages;
  for (const auto& [name, sum] : sums) {
    Stage& stage = stages[name];
    stage.calls = sum.calls / static_cast<double>(steady);
    stage.host = rounded_mean(sum.host, static_cast<Int128>(steady));
    for (const auto& [step, time] : sum.by_step) {
      stage.by_step[step] = rounded_mean(time, static_cast<Int128>(ledgers));
    }
  }
  return stages;
}

/// Older traces do not list the profiler's options, but their events show them.
std::map<std::string, std::string> properties(const Trace& trace) {
  std::map<std::string, std::string> all = trace.properties;
  const auto has_shapes = [](const Operator& op) { return op.arguments != ArgumentsId{}; };
  if (!trace.frames.empty()) all["with_stack"] = "1";
  if (!trace.allocations.empty()) all["profile_memory"] = "1";
  if (std::ranges::any_of(trace.operators, has_shapes)) all["record_shapes"] = "1";
  if (!trace.operators.empty()) all["with_operators"] = "1";
  for (const Instruction& instruction : trace.symbols->instructions) {
    if (!instruction.operation.shapes.empty()) all["with_operators"] = all["record_shapes"] = "1";
  }
  return all;
}

void count_launches(const TracedRank& traced, RankProfile& rank) {
  for (Row row = 0; row < traced.trace.calls.size(); ++row) {
    const Call& call = traced.trace.calls[row];
    if (!traced.links.has_work[row] || !traced.steps.is_steady_at(call.start)) continue;
    ++rank.launches;
    if (call.kind == CallKind::kGraphLaunch) ++rank.graph_launches;
  }
  rank.launches /= static_cast<double>(traced.steps.steady_count());
  rank.graph_launches /= static_cast<double>(traced.steps.steady_count());
}

/// Returns whether the operators of a trace with no device work ran on a device that was not
/// recorded.
bool ran_elsewhere(const Trace& trace, const Ledger& ledger) {
  // Twice what the largest CPUs reach with their matrix units.
  constexpr double kMaxHostFlopsPerNs = 200e3;
  const auto launches = [](const Call& call) {
    return call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch;
  };
  const auto is_too_quick = [](const Line& line) {
    return line.busy > 0ns && line.cost.flops > kMaxHostFlopsPerNs * to_double(line.busy);
  };
  return std::ranges::any_of(trace.calls, launches) || !trace.allocations.empty() ||
         std::ranges::any_of(ledger.lines, is_too_quick);
}

/// A launch's time says nothing of how fast its work ran, so it has no cost to make a rate from.
void drop_launched_costs(const TracedRank& traced, Ledger& ledger, Warnings& warnings) {
  if (!traced.trace.work.empty() || !ran_elsewhere(traced.trace, ledger)) return;
  for (Line& line : ledger.lines) line.cost = {};
  if (!traced.links.lost.empty()) return;  // lost kernels have a warning of their own
  warnings.push_back({"device-not-recorded",
                      "the operators only launched their work, on a device that was not recorded, "
                      "so they have no rates; record the device's activity too"});
}

}  // namespace

RankProfile summarise(const Trace& trace, const KernelTable& kernels, const StepOptions& options,
                      Warnings& warnings) {
  const std::vector<Category> categories = kernels.classify(trace);
  const Links links = link(trace);
  if (links.relinked > 0) {
    warnings.push_back(
        {"relinked-kernels", "tied " + count_of(links.relinked, "kernel") +
                                 " whose id was 0, or another's, to a launch by order"});
  }
  const Steps steps = find_steps(trace, links, options, warnings);
  const HostContext host(trace, links, steps.markers.lane, options.marker);
  const Interval capture = extent(trace);
  const HostActivity activity(trace, capture, links, host.main_lane());
  const CollectiveArguments collectives(trace, categories, links, host.operators());
  const TracedRank traced{trace, capture, categories, links, steps, host, activity, collectives};

  RankProfile rank{.properties = properties(trace),
                   .step_source = steps.markers.source,
                   .doubtful = steps.doubtful};
  for (std::size_t step = 0; step < steps.size(); ++step) {
    Step& listed = rank.steps.emplace_back(Step{steps.window(step).length(), steps.uses[step]});
    if (!steps.markers.numbers.empty()) listed.number = steps.markers.numbers[step];
    activity.explain(steps.window(step), [&](const IdlePiece& piece) {
      if (piece.reason == IdleReason::kCompile) listed.compiling += piece.length();
    });
  }
  for (const Timeline& timeline : timelines(trace, categories)) {
    const Device& device = trace.devices[rank.devices.size()];
    rank.devices.push_back({device.index, device.name, timeline, device.properties});
  }
  ScopeTimes scope_times;
  Sketcher sketcher(traced);
  if (trace.work.empty()) {
    rank.ledgers.push_back(host_ledger(traced, scope_times, sketcher));
  } else {
    rank.ledgers = device_ledgers(traced, scope_times, sketcher);
  }
  CHECK(rank.ledgers.size() == std::max<std::size_t>(rank.devices.size(), 1));
  drop_launched_costs(traced, rank.ledgers.front(), warnings);
  rank.stages = find_stages(traced, scope_times, rank.ledgers.size());
  count_launches(traced, rank);
  rank.memory = memory_profiles(trace, host);
  const Nanos start = capture.start + trace.clock_base;
  if (capture.length() < kMaxCaptureLength && start < kLatestTime) {
    rank.capture = Capture{ClockTime(start), capture.length()};
    rank.collectives = collective_table(traced);
    rank.graph = condensed_graph(traced);
    rank.sketches = std::move(sketcher).finish();
  }
  return rank;
}

}  // namespace laptime
