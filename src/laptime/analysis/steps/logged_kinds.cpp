#include "laptime/analysis/steps/logged_kinds.h"

#include "laptime/analysis/steps/periodic.h"
#include "laptime/analysis/steps/served_steps.h"
#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/statistics.h"

namespace laptime {

void add_logged_kinds(StepStatistics& stats) {
  if (stats.log.traced_kinds) {
    stats.kinds = *stats.log.traced_kinds;
    return;
  }
  if (add_served_kinds(stats)) return;
  const std::vector<StepKind> periodic = name_periodic_steps(stats.samples);
  GroupTimes plain;
  WeightedMean usual;
  std::map<std::int64_t, std::string> kind_of_step;
  for (const StepSample& sample : stats.samples) {
    // Of the steps that one line is the mean of, only one has the periodic work.
    plain.steps += sample.covers;
    if (sample.kind == kPlainStep) {
      usual.add(sample.time, sample.covers);
      plain.times.push_back(sample.time);
    } else {
      --plain.steps;
      kind_of_step[sample.step] = sample.kind;
    }
  }
  plain.time = periodic.empty() ? to_double(stats.step) : usual.mean().value();
  stats.kinds.groups = {plain};
  for (const StepKind& kind : periodic) {
    GroupTimes& group = stats.kinds.groups.emplace_back(GroupTimes{kind});
    for (const StepSample& sample : stats.samples) {
      if (sample.kind != kind.name) continue;
      group.times.push_back(plain.time + sample.covers * (sample.time - plain.time));
    }
    group.steps = static_cast<double>(group.times.size());
    group.time = mean(group.times).value();
  }
  for (GroupTimes& group : stats.kinds.groups) group.sizes.resize(group.times.size());
  sort_groups(stats.kinds.groups);
  for (auto& [rank, steps] : stats.log.ranks) {
    for (LoggedStep& step : steps) {
      const auto found = kind_of_step.find(step.number);
      if (found != kind_of_step.end()) step.kind = found->second;
    }
  }
}

}  // namespace laptime
