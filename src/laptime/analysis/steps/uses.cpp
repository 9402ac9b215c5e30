#include "laptime/analysis/steps/uses.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "laptime/analysis/rank/step_uses.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr std::size_t kFewestUnprofiled = 2;

/// A long stretch of slow steps is a level of its own, and only what stands above it is warm-up.
std::size_t slow_lead(const std::vector<Nanos>& durations) {
  constexpr std::size_t kLongestWarmup = 20;
  // A log cannot show why most of it should be warm-up, but JAX compiles in two steps.
  constexpr std::size_t kCompiledSteps = 2;
  const std::size_t count = warmup_count(durations);
  if (2 * count > durations.size()) return std::min(count, kCompiledSteps);
  if (count <= kLongestWarmup) return count;
  return std::min(
      warmup_count({durations.begin(), durations.begin() + static_cast<std::ptrdiff_t>(count)}),
      count);
}

/// A loop that times a step from one dispatch to the next gives its second step, or the one after a
/// compilation, almost no time, and may give the next one double. So such a step is warm-up, with
/// what comes before it, unless many are like it.
std::size_t logged_warmup(std::vector<Nanos> durations) {
  constexpr int kMostShort = 3;
  constexpr int kRareFraction = 10;
  std::size_t count = 0;
  for (int i = 0; i <= kMostShort; ++i) {
    const std::size_t slow = slow_lead(durations);
    count += slow;
    durations.erase(durations.begin(), durations.begin() + static_cast<std::ptrdiff_t>(slow));
    if (i == kMostShort || durations.size() < 3) break;
    const Nanos usual = spread({durations.begin() + 1, durations.end()})->middle;
    const auto is_short = [&](Nanos time) { return time < usual / 2; };
    const auto later = std::count_if(durations.begin() + 3, durations.end(), is_short);
    const std::ptrdiff_t lead = is_short(durations[0]) ? 1 : 2;
    const bool has_short =
        lead == 1 || (count == 0 && durations.size() > 3 && is_short(durations[1]));
    if (!has_short || later * kRareFraction > std::ssize(durations)) break;
    durations.erase(durations.begin(), durations.begin() + lead);
    count += static_cast<std::size_t>(lead);
  }
  return count;
}

void mark_warmup(std::span<LoggedStep> process, std::optional<std::size_t> skip) {
  std::vector<LoggedStep*> open;
  std::vector<Nanos> durations;
  for (LoggedStep& step : process) {
    if (skip && step.use == LogUse::kWarmup) step.use = LogUse::kSteady;
    if (step.use != LogUse::kSteady && step.use != LogUse::kProfiled) continue;
    open.push_back(&step);
    durations.push_back(*step.duration);
  }
  const std::size_t count = skip ? std::min(*skip, open.size()) : logged_warmup(durations);
  for (std::size_t i = 0; i < count; ++i) open[i]->use = LogUse::kWarmup;
}

std::vector<double> steady_times(std::span<const LoggedStep> steps) {
  std::vector<double> times;
  for (const LoggedStep& step : steps) {
    if (step.use == LogUse::kSteady) times.push_back(to_double(*step.duration));
  }
  return times;
}

bool differ_in_speed(const std::vector<double>& before, const std::vector<double>& after) {
  // The same run on other nodes differs by less.
  constexpr double kLargestChangeInRun = 0.1;
  // A smaller one counts if it is beyond the noise, down to this, which moves a mean by 1%.
  constexpr double kSmallestChange = 0.02;
  const std::optional<double> margin = welch_margin(before, after);
  if (!margin) return false;
  const double shorter = std::min(*median(before), *median(after));
  const double change = std::abs(*median(after) - *median(before));
  return change > kLargestChangeInRun * shorter ||
         change > std::max(kSmallestChange * shorter, *margin);
}

/// A log that is appended to may hold several runs. One that begins afresh at another speed is a
/// new run, and is not averaged with those before it.
void mark_earlier_runs(std::span<LoggedStep> steps, Warnings& warnings) {
  for (std::size_t start = steps.size(); start-- > 1;) {
    if (!steps[start].restarts || steps[start].number > steps[0].number) continue;
    if (!differ_in_speed(steady_times(steps.first(start)), steady_times(steps.subspan(start)))) {
      continue;
    }
    for (LoggedStep& step : steps.first(start)) step.use = LogUse::kEarlierRun;
    add_new(warnings,
            {{"several-runs", "it begins afresh at another speed, so only its last run is used"}});
    return;
  }
}

}  // namespace

void assign_log_uses(std::vector<LoggedStep>& steps, std::optional<std::size_t> skip,
                     Warnings& warnings) {
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::find_if(first + 1, steps.end(), [](auto& step) { return step.restarts; });
    mark_warmup({first, end}, skip);
    // A process that died at once has only its slow first step.
    if (!skip && end == first + 1 && steps.size() > 1 && first->use == LogUse::kSteady) {
      first->use = LogUse::kWarmup;
    }
    first = end;
  }
  mark_earlier_runs(steps, warnings);
  const auto steady = [&] {
    return static_cast<std::size_t>(std::ranges::count(steps, LogUse::kSteady, &LoggedStep::use));
  };
  const bool too_few = steady() < kFewestUnprofiled;
  for (LoggedStep& step : steps) {
    if (step.use != LogUse::kProfiled || !too_few) continue;
    step.use = LogUse::kSteady;
    add_new(warnings,
            {{"profiled-steps",
              "too few steps ran without the profiler, so those that it slowed count too"}});
  }
  if (steady() > 0) return;
  steps.back().use = LogUse::kSteady;
  const Warning too_large{"skip-too-large",
                          fmt::format("--skip {} would leave no step of {}, so the last is kept",
                                      skip.value_or(0), steps.size())};
  add_new(warnings,
          {skip ? too_large
                : Warning{"only-warm-up", "has no step but warm-up, so the last of that is kept"}});
}

}  // namespace laptime
