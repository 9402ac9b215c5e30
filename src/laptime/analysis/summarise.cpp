#include "laptime/analysis/summarise.h"

#include <set>

#include "laptime/analysis/ledgers.h"
#include "laptime/analysis/timeline.h"

namespace laptime {
namespace {

std::map<std::string, Stage> find_stages(const RankFacts& rank, const ScopeTimes& scope_times,
                                         std::size_t ledgers) {
  struct Sums {
    double calls = 0;
    Wide host = 0;
    std::pair<LaneId, Nanos> counted_until{LaneId{}, kEarliestTime};
    std::map<std::size_t, Wide> by_step;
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
    stage.host = rounded_mean(sum.host, static_cast<Wide>(steady));
    for (const auto& [step, time] : sum.by_step) {
      stage.by_step[step] = rounded_mean(time, static_cast<Wide>(ledgers));
    }
  }
  return stages;
}

}  // namespace

RankProfile summarise(const Trace& trace, const KernelTable& kernels, const StepOptions& options,
                      Warnings& warnings) {
  const std::vector<Category> categories = kernels.classify(trace);
  const Links links = link(trace);
  const Steps steps = find_steps(trace, links, options, warnings);
  const HostContext host(trace, steps.markers.lane, options.marker);
  const RankFacts facts{trace, categories, links, steps, host};

  RankProfile rank{.properties = trace.properties, .step_source = steps.markers.source};
  for (std::size_t step = 0; step < steps.size(); ++step) {
    rank.steps.push_back({steps.window(step).length(), steps.uses[step]});
  }
  for (const Timeline& timeline : timelines(trace, categories)) {
    const Device& device = trace.devices[rank.devices.size()];
    rank.devices.push_back({device.index, device.name, timeline});
  }
  ScopeTimes scope_times;
  rank.ledgers = trace.work.empty() ? std::vector{host_ledger(facts, scope_times)}
                                    : device_ledgers(facts, scope_times);
  rank.stages = find_stages(facts, scope_times, rank.ledgers.size());
  return rank;
}

}  // namespace laptime
