#include "laptime/analysis/steps/uses.h"

#include <cmath>
#include <span>

#include "laptime/analysis/steps/warmup.h"
#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// With fewer unprofiled steps the noise cannot be estimated, so the profiled ones count too.
constexpr std::size_t kMinUnprofiledSteps = 2;
// One run that moves to other nodes changes its speed by less than this.
constexpr double kMaxChangeWithinRun = 0.1;
// A smaller change counts if it is beyond the noise, down to this, which moves a mean by 1%.
constexpr double kMinChangeBetweenRuns = 0.02;

/// Marks the warm-up among the steps of one process. `skip` overrides what the log itself marked.
void mark_logged_warmup(std::span<LoggedStep> process, std::optional<std::size_t> skip) {
  std::vector<LoggedStep*> candidates;
  std::vector<Nanos> durations;
  // The hook mistimes no step, and profiles none in the warm-up. But that may outlast its wait.
  const bool is_of_hook = !skip && process.front().is_known_warmup;
  for (LoggedStep& step : process) {
    if (skip && step.use == LogUse::kWarmup) step.use = LogUse::kSteady;
    if (step.use != LogUse::kSteady && (step.use != LogUse::kProfiled || is_of_hook)) continue;
    candidates.push_back(&step);
    durations.push_back(step.duration.value());
  }
  std::size_t count = skip.value_or(0);
  if (is_of_hook) {
    count = count_warmup(durations, [](std::size_t) { return false; });
  } else if (!skip) {
    count = count_logged_warmup(durations);
  }
  for (std::size_t i = 0; i < std::min(count, candidates.size()); ++i) {
    candidates[i]->use = LogUse::kWarmup;
  }
}

std::vector<double> steady_times(std::span<const LoggedStep> steps) {
  std::vector<double> times;
  for (const LoggedStep& step : steps) {
    if (step.use == LogUse::kSteady) times.push_back(to_double(step.duration.value()));
  }
  return times;
}

bool differ_in_speed(const std::vector<double>& before, const std::vector<double>& after) {
  const std::optional<double> margin = welch_margin(before, after);
  if (!margin) return false;
  const double earlier = median(before).value();
  const double later = median(after).value();
  const double shorter = std::min(earlier, later);
  const double change = std::abs(later - earlier);
  return change > kMaxChangeWithinRun * shorter ||
         change > std::max(kMinChangeBetweenRuns * shorter, *margin);
}

/// A log that is appended to may hold several runs. A process that starts again from the first
/// step, at another speed, is a new run, and is not averaged with the runs before it.
void mark_earlier_runs(std::span<LoggedStep> steps, Warnings& warnings) {
  for (std::size_t start = steps.size(); start-- > 1;) {
    if (!steps[start].restarts || steps[start].number > steps[0].number) continue;
    if (!differ_in_speed(steady_times(steps.first(start)), steady_times(steps.subspan(start)))) {
      continue;
    }
    for (LoggedStep& step : steps.first(start)) step.use = LogUse::kEarlierRun;
    add_new_warnings(
        warnings,
        {{"several-runs", "it begins afresh at another speed, so only its last run is used"}});
    return;
  }
}

void include_profiled_steps(std::span<LoggedStep> steps, Warnings& warnings) {
  for (LoggedStep& step : steps) {
    if (step.use != LogUse::kProfiled) continue;
    step.use = LogUse::kSteady;
    add_new_warnings(
        warnings, {{"profiled-steps",
                    "too few steps ran without the profiler, so those that it slowed count too"}});
  }
}

}  // namespace

void assign_log_uses(std::vector<LoggedStep>& steps, std::optional<std::size_t> skip,
                     Warnings& warnings) {
  CHECK(!steps.empty());
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::find_if(first + 1, steps.end(), [](auto& step) { return step.restarts; });
    mark_logged_warmup({first, end}, skip);
    // A process that died at once has only its slow first step.
    const bool died_at_once = end == first + 1 && steps.size() > 1;
    if (!skip && died_at_once && first->use == LogUse::kSteady) first->use = LogUse::kWarmup;
    first = end;
  }
  mark_earlier_runs(steps, warnings);
  if (steady_times(steps).size() < kMinUnprofiledSteps) include_profiled_steps(steps, warnings);
  if (!steady_times(steps).empty()) return;

  steps.back().use = LogUse::kSteady;
  if (skip) {
    add_new_warnings(warnings, {skip_too_large(*skip, steps.size(), "step")});
  } else {
    add_new_warnings(warnings,
                     {{"only-warm-up", "has no step but warm-up, so the last of that is kept"}});
  }
}

}  // namespace laptime
