#include "laptime/analysis/steps/warmup.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A warm-up step is this many times the median of the later steps. Ordinary steps vary by less.
constexpr double kWarmupFactor = 1.25;
// A single later step says little of what is typical, so the step before it must stand out more.
constexpr double kWarmupFactorBeforeLast = 2;

// A log cannot show why most of it should be warm-up, but JAX compiles in its first two steps.
constexpr std::size_t kCompiledSteps = 2;
// A longer stretch of slow steps in a log is a speed of its own, and not warm-up.
constexpr std::size_t kMaxLoggedWarmup = 20;
// A step can be mistimed after each compilation, and a process compiles only a few times.
constexpr int kMaxMistimedSteps = 3;
// A mistimed step is among the first three, so the steps after those show what is normal.
constexpr std::size_t kLeadingSteps = 3;
// Short steps are part of the workload if more than one later step in this many is short.
constexpr int kStepsPerRareShortStep = 10;

std::size_t count_slow_start_of_log(const std::vector<Nanos>& durations) {
  const std::size_t count =
      count_warmup(durations, [](std::size_t step) { return step < kCompiledSteps; });
  if (count <= kMaxLoggedWarmup) return count;
  // Only the steps that stand out above the long, slow stretch are warm-up.
  std::vector<Nanos> stretch = durations;
  stretch.resize(count);
  return count_slow_leading_steps(stretch);
}

/// A loop that times a step from one dispatch to the next gives almost no time to its second step,
/// or to the step after a compilation, and may give the next step double. Returns the number of
/// steps up to and including such a step, or 0 if there is none.
std::size_t count_through_mistimed_step(const std::vector<Nanos>& durations,
                                        bool is_start_of_process) {
  if (durations.size() < kLeadingSteps) return 0;
  const Nanos usual = spread({durations.begin() + 1, durations.end()}).value().middle;
  const auto is_short = [&](Nanos time) { return time < usual / 2; };
  const auto later_short_steps =
      std::count_if(durations.begin() + kLeadingSteps, durations.end(), is_short);
  if (later_short_steps * kStepsPerRareShortStep > std::ssize(durations)) return 0;
  if (is_short(durations[0])) return 1;
  if (is_start_of_process && durations.size() > kLeadingSteps && is_short(durations[1])) return 2;
  return 0;
}

}  // namespace

std::size_t count_slow_leading_steps(const std::vector<Nanos>& durations) {
  std::vector<Nanos> later = durations;  // sorted; each step leaves it when its turn comes
  std::ranges::sort(later);
  std::size_t count = 0;
  for (; later.size() > 1; ++count) {
    later.erase(std::ranges::upper_bound(later, durations[count]) - 1);
    const double typical =
        std::midpoint(to_double(later[(later.size() - 1) / 2]), to_double(later[later.size() / 2]));
    const double factor = later.size() == 1 ? kWarmupFactorBeforeLast : kWarmupFactor;
    if (to_double(durations[count]) <= factor * typical) break;
  }
  return count;
}

std::size_t count_warmup(const std::vector<Nanos>& durations,
                         const std::function<bool(std::size_t)>& is_setup) {
  std::size_t count = count_slow_leading_steps(durations);
  const bool is_most_of_the_steps = 2 * count > durations.size();
  if (is_most_of_the_steps) {
    while (count > 1 && !is_setup(count - 1)) --count;
  }
  CHECK(durations.empty() || count < durations.size());
  return count;
}

std::size_t count_logged_warmup(std::vector<Nanos> durations) {
  std::size_t count = 0;
  const auto take_as_warmup = [&](std::size_t steps) {
    durations.erase(durations.begin(), durations.begin() + static_cast<std::ptrdiff_t>(steps));
    count += steps;
  };
  take_as_warmup(count_slow_start_of_log(durations));
  for (int i = 0; i < kMaxMistimedSteps; ++i) {
    const std::size_t mistimed = count_through_mistimed_step(durations, count == 0);
    if (mistimed == 0) break;
    take_as_warmup(mistimed);
    take_as_warmup(count_slow_start_of_log(durations));
  }
  return count;
}

Warning skip_too_large(std::size_t skip, std::size_t steps, std::string_view noun) {
  return {"skip-too-large",
          fmt::format("--skip {} would leave no {} of {}, so the last is kept", skip, noun, steps)};
}

}  // namespace laptime
