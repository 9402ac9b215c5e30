#include "laptime/analysis/rank/summarise.h"

#include <set>

#include "laptime/analysis/graphs/replays.h"
#include "laptime/analysis/kinds/kinds.h"
#include "laptime/analysis/rank/annotation_limit.h"
#include "laptime/analysis/rank/background.h"
#include "laptime/analysis/rank/collective_table.h"
#include "laptime/analysis/rank/condense.h"
#include "laptime/analysis/rank/host_profile.h"
#include "laptime/analysis/rank/ledgers.h"
#include "laptime/analysis/rank/line_limit.h"
#include "laptime/analysis/rank/memory.h"
#include "laptime/analysis/rank/step_graph.h"
#include "laptime/analysis/rank/timeline.h"
#include "laptime/analysis/serving/server_markers.h"
#include "laptime/base/check.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/tasks.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/extent.h"

namespace laptime {
namespace {

/// Adds up each annotation's calls, host time and ledger time, by name.
std::map<std::string, Stage> find_stages(const TracedRank& rank, ScopeTimes scope_times,
                                         std::size_t ledgers) {
  struct Sums {
    double calls = 0;
    Int128 host = 0;
    std::pair<LaneId, Nanos> counted_until{LaneId{}, kEarliestTime};
  };
  std::map<std::string, Sums> sums;
  for (const Annotation& annotation : rank.host.scopes().annotations()) {
    if (!rank.steps.steady_at(annotation.start)) continue;
    Sums& sum = sums[std::string(rank.trace.text(annotation.name))];
    const std::pair end(annotation.lane, annotation.end);
    if (end <= sum.counted_until) continue;  // inside another of its name
    sum.counted_until = end;
    ++sum.calls;
    sum.host += annotation.length().count();
  }
  const std::size_t steady = rank.steps.steady_count();
  std::map<std::string, Stage> stages;
  for (const auto& [name, sum] : sums) {
    Stage& stage = stages[name];
    stage.calls = sum.calls / static_cast<double>(steady);
    stage.host = rounded_mean(sum.host, static_cast<Int128>(steady));
  }
  stable_sort_by(scope_times, &ScopeTime::step);
  for_each_group(scope_times, &ScopeTime::step, [&](std::size_t first, std::size_t end) {
    std::map<Stage*, Int128> times;
    for (std::size_t i = first; i < end; ++i) {
      const Scope path = rank.host.scopes().path(scope_times[i].scope);
      for (const std::string& name : std::set(path.begin(), path.end())) {
        times[&stages[name]] += scope_times[i].time.count();
      }
    }
    for (const auto& [stage, time] : times) {
      stage->by_step[scope_times[first].step] = rounded_mean(time, static_cast<Int128>(ledgers));
    }
  });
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
    if (!traced.links.has_work[row]) continue;
    if (const auto step = traced.steps.steady_at(call.start)) {
      StepGroup& group = rank.groups[traced.steps.group_of[*step]];
      ++group.launches;
      if (call.kind == CallKind::kGraphLaunch) ++group.graph_launches;
    }
  }
  for (StepGroup& group : rank.groups) {
    rank.launches += group.launches;
    rank.graph_launches += group.graph_launches;
    group.launches /= static_cast<double>(group.steps.size());
    group.graph_launches /= static_cast<double>(group.steps.size());
  }
  rank.launches /= static_cast<double>(traced.steps.steady_count());
  rank.graph_launches /= static_cast<double>(traced.steps.steady_count());
}

void list_steps(const TracedRank& traced, RankProfile& rank) {
  const Steps& steps = traced.steps;
  const Markers& markers = steps.markers;
  rank.step_source = markers.source;
  rank.doubtful = steps.doubtful;
  rank.kinds = steps.kinds;
  rank.steps.reserve(steps.size());
  rank.serves = markers.of_passes && steps.kinds[0].name != kPlainStep;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const Interval window = steps.window(step);
    Step& listed = rank.steps.emplace_back(Step{.duration = window.length(),
                                                .use = steps.uses[step],
                                                .compiling = traced.activity.compiling(window),
                                                .kind = steps.kind_of[step],
                                                .size = steps.sizes[step]});
    if (!markers.numbers.empty()) listed.number = markers.numbers[step];
    if (!markers.stated.empty()) listed.batch = markers.stated[step].batch;
    rank.without_requests += steps.boundaries[step + 1] - window.end;
  }
  for (const std::vector<std::uint32_t>& members : steps.groups) rank.groups.push_back({members});
}

void add_ledgers(BuiltLedgers built, const TracedRank& traced, RankProfile& rank) {
  rank.ledgers.push_back(std::move(built.whole));
  for (std::size_t step = 0; step < rank.steps.size(); ++step) {
    rank.steps[step].idle +=
        built.idle[step] / std::max<std::ptrdiff_t>(std::ssize(traced.trace.devices), 1);
  }
  for (std::size_t group = 0; group < built.by_group.size(); ++group) {
    rank.groups[group].ledgers.push_back(std::move(built.by_group[group]));
  }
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
void drop_launched_costs(const TracedRank& traced, RankProfile& rank, Warnings& warnings) {
  if (!traced.trace.work.empty() || !ran_elsewhere(traced.trace, rank.ledgers.front())) return;
  for (Line& line : rank.ledgers.front().lines) line.cost = {};
  for (StepGroup& group : rank.groups) {
    for (Ledger& ledger : group.ledgers) {
      for (Line& line : ledger.lines) line.cost = {};
    }
  }
  if (!traced.links.lost.empty()) return;  // lost kernels have a warning of their own
  warnings.push_back({"device-not-recorded",
                      "the operators only launched their work, on a device that was not recorded, "
                      "so they have no rates; record the device's activity too"});
}

bool can_follow_critical_path(const TracedRank& traced, Warnings& warnings) {
  // The graph takes about 500 bytes for each step, and is part of the profile, so it cannot spill.
  constexpr std::size_t kMaxSteps = 100'000;
  // A path through the graph would take a wait for requests as part of a step.
  if (!traced.steps.markers.waits.empty()) return false;
  if (traced.steps.size() <= kMaxSteps) return true;
  warnings.push_back({"many-steps", "has over " + count_of(kMaxSteps, "step") +
                                        ", so its critical path was not followed"});
  return false;
}

/// Adds the ledgers and the stages, and returns the sketches that were drawn meanwhile.
std::vector<Sketch> add_ledgers_and_stages(const TracedRank& traced, RankProfile& rank,
                                           Warnings& warnings) {
  ScopeTimes scope_times(traced.trace.pager());
  Sketcher sketcher(traced);
  if (traced.trace.work.empty()) {
    add_ledgers(host_ledger(traced, scope_times, sketcher), traced, rank);
  } else {
    for (BuiltLedgers& built : device_ledgers(traced, scope_times, sketcher)) {
      add_ledgers(std::move(built), traced, rank);
    }
  }
  CHECK(rank.ledgers.size() == std::max<std::size_t>(traced.trace.devices.size(), 1));
  drop_launched_costs(traced, rank, warnings);
  warn_of_shared_lines(rank.ledgers, warnings);
  rank.stages = find_stages(traced, std::move(scope_times), rank.ledgers.size());
  return std::move(sketcher).finish();
}

/// The ledgers take longest, so tasks make the other parts beside them.
void add_parts(const TracedRank& traced, RankProfile& rank, Warnings& warnings) {
  const Trace& trace = traced.trace;
  Pager& pager = *trace.pager();
  const Nanos start = traced.capture.start + trace.clock_base;
  const bool has_sound_clock = traced.capture.length() < kMaxCaptureLength && start < kLatestTime;
  Warnings of_graph;
  std::future<void> graphs;
  if (has_sound_clock && !trace.work.empty()) {
    // It sets only the graphs of `rank`, and reads only its properties.
    graphs = start_task(pager, [&] {
      const PagedTable<Point> points = dependencies(traced);
      if (can_follow_critical_path(traced, of_graph)) rank.graph = condensed_graph(traced, points);
      rank.step_graph = step_graph(traced, points, rank);
    });
  }
  list_steps(traced, rank);
  // It sets only members of `rank` that the ledgers do not use.
  auto small_parts = start_task(pager, [&] {
    for (const Timeline& timeline : timelines(trace, traced.categories)) {
      const Device& device = trace.devices[rank.devices.size()];
      rank.devices.push_back({device.index, device.name, timeline, device.properties});
    }
    rank.host = host_profile(traced);
    rank.memory = memory_profiles(trace, traced.host, traced.capture.start);
    if (has_sound_clock) rank.collectives = collective_table(traced);
  });
  std::vector<Sketch> sketches = add_ledgers_and_stages(traced, rank, warnings);
  small_parts.get();
  count_launches(traced, rank);
  if (!has_sound_clock) return;
  rank.capture = Capture{ClockTime(start), traced.capture.length()};
  rank.sketches = std::move(sketches);
  if (graphs.valid()) graphs.get();
  add_new_warnings(warnings, of_graph);
}

}  // namespace

RankProfile summarise(Trace trace, const KernelTable& kernels, const StepOptions& options,
                      Warnings& warnings, std::span<const CapturedGraph> captures) {
  Pager& pager = *trace.pager();
  auto finding_sites = start_task(pager, [&] { return Sites(trace); });
  auto nesting = start_task(pager, [&] { return OperatorTree(trace); });
  auto measuring = start_task(pager, [&] { return extents(trace); });
  auto classifying = start_task(pager, [&] { return kernels.classify(trace); });
  const Links links = link(trace);
  const PagedTable<Category> categories = classifying.get();
  if (links.relinked > 0) {
    warnings.push_back(
        {"relinked-kernels", "tied " + count_of(links.relinked, "kernel") +
                                 " whose id was 0, or another's, to a launch by order"});
  }
  RankProfile rank{.properties = properties(trace)};
  Steps steps = find_steps(trace, links, categories, options, warnings);
  // What follows changes the trace, so no task may still be reading it.
  Extents covered = measuring.get();
  OperatorTree tree = nesting.get();
  Sites sites = finding_sites.get();
  rank.graphs = describe_replays(categories, links, captures, trace, steps.markers, warnings);
  annotate_server_loop(steps.markers, trace);
  covered.include(trace.annotations);  // a server's loop has just been given more
  limit_annotation_names(trace, options.marker, warnings);
  const HostContext host(trace, links, std::move(sites), std::move(tree), steps.markers.lane,
                         options.marker);
  auto finding_background = start_task(
      pager, [&] { return find_background_work(trace, categories, links, host.main_lane()); });
  const HostActivity activity(trace, covered.all, links, host.main_lane());
  const CollectiveArguments collectives(trace, categories, links, host.operators());
  const PagedTable<bool> background = finding_background.get();
  const TracedRank traced{trace, covered.all, covered.host_ends, categories, background, links,
                          steps, host,        activity,          collectives};
  sort_into_kinds(traced, options.skip, steps, warnings);
  add_parts(traced, rank, warnings);
  return rank;
}

}  // namespace laptime
