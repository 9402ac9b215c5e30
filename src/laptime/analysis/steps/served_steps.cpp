#include "laptime/analysis/steps/served_steps.h"

#include "laptime/analysis/kinds/stated_kinds.h"
#include "laptime/analysis/serving/waits.h"
#include "laptime/base/statistics.h"

namespace laptime {

void add_gaps_to_served_steps(StepLog& log) {
  for (auto& [rank, steps] : log.ranks) {
    std::vector<double> pauses;
    for (const LoggedStep& step : steps) {
      if (!step.mark.empty() && step.before) pauses.push_back(to_double(*step.before));
    }
    if (pauses.empty()) continue;
    const Nanos usual = to_nanos(median(pauses).value());
    for (LoggedStep& step : steps) {
      const std::optional<ServerStep> served = parse_server_step(step.mark);
      if (!served || !step.before) continue;
      // A pause before a decode held its requests up, and so is a stall.
      const bool is_wait = *step.before > std::max(kMinRequestWait, kMinUsualPauses * usual) &&
                           served->batch.decode.count == 0;
      step.duration = step.duration.value() + (is_wait ? usual : *step.before);
      step.before.reset();
    }
  }
}

bool add_served_kinds(StepStatistics& stats) {
  std::vector<ServerStep> stated;
  std::map<std::int64_t, std::size_t> positions;  // by the step's number
  for (const auto& [rank, steps] : stats.log.ranks) {
    for (const LoggedStep& step : steps) {
      if (step.use != LogUse::kSteady || positions.contains(step.number)) continue;
      std::optional<ServerStep> served = parse_server_step(step.mark);
      if (!served) return false;
      positions[step.number] = stated.size();
      stated.push_back(std::move(*served));
    }
  }
  const StatedKinds kinds = kinds_of_stated(stated);
  std::map<std::pair<std::uint32_t, int>, GroupTimes> groups;  // by kind and class of size
  for (StepSample& sample : stats.samples) {
    const std::size_t position = positions.at(sample.step);
    const std::uint32_t number = kinds.kind_of[position];
    const double size = kinds.sizes[position];
    GroupTimes& group = groups[{number, group_class(kinds.kinds[number], size)}];
    group.kind = kinds.kinds[number];
    group.times.push_back(sample.time);
    group.sizes.push_back(size);
    sample.kind = group.kind.name;
  }
  stats.kinds.serves = true;
  for (auto& [key, group] : groups) {
    group.steps = static_cast<double>(group.times.size());
    group.time = mean(group.times).value();
    group.size = mean(group.sizes).value();
    stats.kinds.groups.push_back(std::move(group));
  }
  sort_groups(stats.kinds.groups);
  for (auto& [rank, steps] : stats.log.ranks) {
    for (LoggedStep& step : steps) {
      const auto found = positions.find(step.number);
      if (found != positions.end()) step.kind = kinds.kinds[kinds.kind_of[found->second]].name;
    }
  }
  return true;
}

}  // namespace laptime
