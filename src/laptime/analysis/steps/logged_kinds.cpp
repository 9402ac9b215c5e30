#include "laptime/analysis/steps/logged_kinds.h"

#include <set>

#include "laptime/analysis/steps/periodic.h"
#include "laptime/analysis/steps/served_steps.h"
#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr const char* kStepOfOtherSize = "step with another input size";

/// Where most calls of a model have inputs of one size, the others are a kind, as prefills are
/// among decodes. Names their samples, and returns that kind.
std::vector<StepKind> name_steps_of_other_size(StepStatistics& stats) {
  std::map<std::int64_t, double> sizes;  // by step
  std::map<double, std::size_t> counts;  // by size
  for (const LoggedStep& step : stats.log.ranks.begin()->second) {
    if (step.use != LogUse::kSteady || !step.input_size) continue;
    sizes[step.number] = *step.input_size;
    ++counts[*step.input_size];
  }
  if (counts.size() < 2) return {};
  const auto usual = std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
  if (2 * usual->second <= stats.samples.size()) return {};
  StepKind kind{.name = kStepOfOtherSize, .family = kStepOfOtherSize};
  std::set<std::int64_t> spacings;
  std::optional<std::int64_t> last;
  for (StepSample& sample : stats.samples) {
    const auto size = sizes.find(sample.step);
    if (size == sizes.end() || size->second == usual->first) continue;
    sample.kind = kind.name;
    if (last) spacings.insert(sample.step - *last);
    last = sample.step;
  }
  // The traced steps leave a gap of whole periods.
  const auto is_multiple = [&](std::int64_t spacing) { return spacing % *spacings.begin() == 0; };
  if (!spacings.empty() && *spacings.begin() > 1 && std::ranges::all_of(spacings, is_multiple)) {
    kind.period = *spacings.begin();
  }
  return {kind};
}

}  // namespace

void add_logged_kinds(StepStatistics& stats) {
  if (stats.log.traced_kinds) {
    stats.kinds = *stats.log.traced_kinds;
    return;
  }
  if (add_served_kinds(stats)) return;
  std::vector<StepKind> rare = name_steps_of_other_size(stats);
  if (rare.empty()) rare = name_periodic_steps(stats.samples);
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
  plain.time = rare.empty() ? to_double(stats.step) : usual.mean().value();
  stats.kinds.groups = {plain};
  for (const StepKind& kind : rare) {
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
