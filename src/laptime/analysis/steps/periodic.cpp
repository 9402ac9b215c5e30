#include "laptime/analysis/steps/periodic.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// Two slow steps are always evenly spaced.
constexpr std::size_t kMinCycles = 3;
// A step is held against this many on each side, which is few enough to follow a drift.
constexpr std::size_t kStepsAround = 6;
// A slow step is above its level by this share of it, and by this many typical deviations, which is
// about six standard ones.
constexpr double kMinPeriodicExcess = 0.1;
constexpr double kMinPeriodicDeviations = 12;
// A period holds if this share of its steps is slow, and chance would give that more rarely than
// so.
constexpr double kMinShareOfCycles = 0.8;
constexpr double kMaxChance = 1e-3;
// A slow step's next but this many may still be of its own period, with others' in between.
constexpr std::size_t kMaxStepsBetween = 4;
// These bound the search.
constexpr std::size_t kMaxCyclesTried = 16;
constexpr std::size_t kMaxPeriodicKinds = 4;

using SampleList = std::vector<StepSample*>;

/// As many as every other step may be slow, so what is usual is found among the lowest third.
double lower_third(std::vector<double> values) {
  const auto third = values.begin() + (std::ssize(values) - 1) / 3;
  std::ranges::nth_element(values, third);
  return *third;
}

std::vector<bool> find_slow_steps(const SampleList& samples) {
  std::vector<double> levels;
  std::vector<double> deviations;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::vector<double> around;
    for (std::size_t k = i - std::min(i, kStepsAround);
         k < std::min(samples.size(), i + kStepsAround + 1); ++k) {
      if (k != i) around.push_back(samples[k]->time);
    }
    levels.push_back(lower_third(std::move(around)));
    deviations.push_back(std::abs(samples[i]->time - levels[i]));
  }
  const double noise = kMinPeriodicDeviations * lower_third(deviations);
  std::vector<bool> slow;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    slow.push_back(samples[i]->time - levels[i] > std::max(kMinPeriodicExcess * levels[i], noise));
  }
  return slow;
}

/// The steps whose number leaves the remainder `phase`.
struct Cycle {
  std::int64_t period = 0;
  std::int64_t phase = 0;

  [[nodiscard]] bool has(const StepSample& sample) const { return sample.step % period == phase; }
  auto operator<=>(const Cycle&) const = default;
};

/// Returns the cycles that join most pairs of slow steps.
std::vector<Cycle> likely_cycles(const std::vector<std::int64_t>& slow) {
  std::map<Cycle, std::size_t> pairs;
  for (std::size_t i = 0; i < slow.size(); ++i) {
    for (std::size_t k = i + 1; k < std::min(slow.size(), i + 1 + kMaxStepsBetween); ++k) {
      if (slow[i] >= 0 && slow[k] > slow[i]) {
        ++pairs[{slow[k] - slow[i], slow[i] % (slow[k] - slow[i])}];
      }
    }
  }
  std::vector<Cycle> cycles;
  for (const auto& [cycle, count] : pairs) {
    if (cycle.period > 1 && count + 1 >= kMinCycles) cycles.push_back(cycle);
  }
  std::ranges::stable_sort(cycles, std::greater(), [&](Cycle cycle) { return pairs.at(cycle); });
  cycles.resize(std::min(cycles.size(), kMaxCyclesTried));
  return cycles;
}

std::optional<Cycle> find_cycle(const SampleList& samples) {
  if (samples.size() < 2 * kMinCycles) return std::nullopt;
  const std::vector<bool> is_slow = find_slow_steps(samples);
  std::vector<std::int64_t> slow;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (is_slow[i]) slow.push_back(samples[i]->step);
  }
  for (const Cycle& cycle : likely_cycles(slow)) {
    double members = 0;
    double hits = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!cycle.has(*samples[i])) continue;
      ++members;
      if (is_slow[i]) ++hits;
    }
    const double others = static_cast<double>(samples.size()) - members;
    if (hits < kMinCycles || hits < kMinShareOfCycles * members || others == 0) continue;
    // Any two slow steps make a cycle, and each further one has to fall into it.
    const auto count = static_cast<double>(slow.size());
    if (count * std::pow((count - hits) / others, hits - 2) <= kMaxChance) return cycle;
  }
  return std::nullopt;
}

std::string name_of_period(std::int64_t period) {
  return fmt::format("1 step in {}", period);
}

/// Where two periods overlap, the steps of one are found as several cycles of their multiple.
void shorten_period(std::span<StepSample> samples, const std::vector<StepKind>& all,
                    StepKind& kind) {
  std::vector<StepSample*> members;
  std::int64_t period = 0;
  for (StepSample& sample : samples) {
    if (sample.kind != kind.name) continue;
    if (!members.empty()) period = std::gcd(period, sample.step - members.back()->step);
    members.push_back(&sample);
  }
  const std::string name = name_of_period(period);
  if (period < 2 || std::ranges::count(all, name, &StepKind::name) > 0 ||
      members.back()->step - members.front()->step != period * (std::ssize(members) - 1)) {
    return;
  }
  kind = {.name = name, .family = name, .period = period};
  for (StepSample* sample : members) sample->kind = name;
}

/// Takes each cycle out of `samples`, and looks within it too: one evaluation in ten may also save.
void split_cycles(SampleList samples, std::vector<StepKind>& kinds) {
  while (kinds.size() < kMaxPeriodicKinds) {
    const std::optional<Cycle> cycle = find_cycle(samples);
    if (!cycle) return;
    const std::string name = name_of_period(cycle->period);
    if (std::ranges::count(kinds, name, &StepKind::name) == 0) {
      kinds.push_back({.name = name, .family = name, .period = cycle->period});
    }
    const auto is_member = [&](const StepSample* sample) { return cycle->has(*sample); };
    SampleList members;
    std::ranges::copy_if(samples, std::back_inserter(members), is_member);
    std::erase_if(samples, is_member);
    for (StepSample* sample : members) sample->kind = name;
    split_cycles(std::move(members), kinds);
  }
}

}  // namespace

std::vector<StepKind> name_periodic_steps(std::span<StepSample> samples) {
  std::vector<StepSample*> all;
  for (StepSample& sample : samples) all.push_back(&sample);
  std::vector<StepKind> kinds;
  split_cycles(std::move(all), kinds);
  std::erase_if(kinds, [&](const StepKind& kind) {
    return std::ranges::count(samples, kind.name, &StepSample::kind) == 0;
  });
  for (StepKind& kind : kinds) shorten_period(samples, kinds, kind);
  return kinds;
}

}  // namespace laptime
