#include "laptime/analysis/kinds/kinds.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "laptime/analysis/kinds/stated_kinds.h"
#include "laptime/analysis/kinds/work_kinds.h"
#include "laptime/analysis/rank/kernel_signs.h"
#include "laptime/analysis/rank/step_uses.h"
#include "laptime/analysis/steps/periodic.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

void take_stated_kinds(Steps& steps) {
  StatedKinds stated = kinds_of_stated(steps.markers.stated);
  steps.kinds = std::move(stated.kinds);
  std::ranges::copy_n(stated.kind_of.begin(), std::ssize(steps), steps.kind_of.begin());
  std::ranges::copy_n(stated.sizes.begin(), std::ssize(steps), steps.sizes.begin());
}

/// A graph is at least as large as the largest batch that it ran.
void infer_padding(const TracedRank& rank, std::vector<ServerStep>& stated) {
  const std::vector<std::uint64_t> graphs = graph_hashes(rank);
  std::map<std::uint64_t, std::int64_t> largest;
  for (std::size_t step = 0; step < stated.size(); ++step) {
    std::int64_t& size = largest[graphs[step]];
    size = std::max(size, std::min(stated[step].batch.tokens(), kMaxBatchTokens));
  }
  for (std::size_t step = 0; step < stated.size(); ++step) {
    std::int64_t& padded = stated[step].batch.padded_tokens;
    if (padded == 0 && graphs[step] != 0) padded = largest[graphs[step]];
  }
}

/// A kind has a period if its steps are evenly spaced, and none is missing at either end.
void find_periods(Steps& steps) {
  std::vector<std::vector<std::int64_t>> places(steps.kinds.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    places[steps.kind_of[step]].push_back(static_cast<std::int64_t>(step));
  }
  const std::vector<std::size_t> steady = steps.steady_positions();
  for (std::size_t kind = 0; kind < places.size(); ++kind) {
    const std::vector<std::int64_t>& own = places[kind];
    if (own.size() < 2 || steps.kinds[kind].name == kPlainStep) continue;
    const std::int64_t period = own[1] - own[0];
    const auto is_uneven = [&](std::int64_t a, std::int64_t b) { return b - a != period; };
    if (period > 1 && std::ranges::adjacent_find(own, is_uneven) == own.end() &&
        std::cmp_less(own.front() - period, steady.front()) &&
        std::cmp_greater(own.back() + period, steady.back())) {
      steps.kinds[kind].period = period;
    }
  }
}

/// Returns whether the size of a kind's steps explains why they are slower than the rest.
bool are_larger(const Steps& steps, const std::vector<StepSample>& samples,
                const std::string& kind) {
  constexpr double kMinSizeFactor = 1.1;
  std::vector<double> own;
  std::vector<double> others;
  for (const StepSample& sample : samples) {
    (sample.kind == kind ? own : others).push_back(steps.sizes[index_of(sample.step)]);
  }
  return mean(own).value_or(0) > kMinSizeFactor * mean(others).value_or(0);
}

void form_groups(Steps& steps) {
  std::map<std::pair<std::uint32_t, int>, std::vector<std::uint32_t>> groups;
  for (const std::size_t step : steps.steady_positions()) {
    const std::uint32_t kind = steps.kind_of[step];
    groups[{kind, group_class(steps.kinds[kind], steps.sizes[step])}].push_back(
        static_cast<std::uint32_t>(step));
  }
  steps.groups.clear();
  steps.group_of.assign(steps.size(), 0);
  for (auto& [key, members] : groups) {
    for (const std::uint32_t step : members) {
      steps.group_of[step] = static_cast<std::uint32_t>(steps.groups.size());
    }
    steps.groups.push_back(std::move(members));
  }
}

/// Takes the time slices that a step's kernels lost off its time. They may fall evenly by chance.
void discount_lost_slices(const TracedRank& rank, std::vector<StepSample>& samples) {
  std::vector<Nanos> lost(rank.steps.size());
  for (const auto& [row, time] : find_preempted(rank)) {
    lost[rank.steps.steady_at(rank.links.launched[row]).value()] += time;
  }
  for (StepSample& sample : samples) sample.time -= to_double(lost[index_of(sample.step)]);
}

/// Work on the host alone, such as collecting garbage, shows only in a step's length.
void split_off_periodic_work(const TracedRank& rank, Steps& steps) {
  if (steps.kinds[0].name != kPlainStep) return;
  std::vector<StepSample> samples;
  for (const std::size_t step : steps.steady_positions()) {
    if (steps.kind_of[step] != 0) continue;
    samples.push_back({static_cast<std::int64_t>(step), to_double(steps.window(step).length())});
  }
  // Most runs have no period, and are spared the search for lost slices.
  if (std::vector<StepSample> trial = samples; name_periodic_steps(trial).empty()) return;
  form_groups(steps);
  discount_lost_slices(rank, samples);
  for (StepKind kind : name_periodic_steps(samples)) {
    if (are_larger(steps, samples, kind.name)) continue;
    for (const StepSample& sample : samples) {
      if (sample.kind != kind.name) continue;
      steps.kind_of[index_of(sample.step)] = static_cast<std::uint32_t>(steps.kinds.size());
    }
    kind.unit = steps.kinds[0].unit;
    steps.kinds.push_back(std::move(kind));
  }
}

}  // namespace

void sort_into_kinds(const TracedRank& rank, std::optional<std::size_t> skip, Steps& steps,
                     Warnings& warnings) {
  steps.kinds = {StepKind{}};
  steps.kind_of.assign(steps.size(), 0);
  steps.sizes.assign(steps.size(), 0);
  if (!steps.markers.stated.empty()) {
    take_stated_kinds(steps);
    infer_padding(rank, steps.markers.stated);
  } else if (steps.size() > 1) {
    find_work_kinds(rank, steps);
  }
  mark_leading_steps(rank.trace, rank.links, skip, steps, warnings);
  if (!steps.markers.of_passes) {
    find_periods(steps);
    split_off_periodic_work(rank, steps);
  }
  add_fingerprints(rank, steps);
  form_groups(steps);
}

}  // namespace laptime
