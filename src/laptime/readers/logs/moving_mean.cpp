#include "laptime/readers/logs/moving_mean.h"

#include <algorithm>
#include <numeric>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime::logs {
namespace {

// The first step must be this many times as slow as a later one. Rounding hides a smaller excess.
constexpr double kMinFirstStepRatio = 1.25;
// When that step leaves the window, the step that a still growing mean would imply falls below this
// share of a usual step.
constexpr double kWindowEndShare = 0.8;
// Any two falling times look like a window of two.
constexpr std::size_t kMinInferredWindow = 3;
// Rounding errors add up as steps are worked out from means, so later ones would prove nothing.
constexpr std::size_t kMaxStepsRecovered = 100;
// Means that overlap and means that lie end to end differ only at the ends of the run.
constexpr double kMinShareOfTimeKept = 0.995;
// With no later line to check it by, a window must imply steps that agree within this ratio.
constexpr double kMaxUncheckedSpread = 1.05;

/// Returns the time of step `i`, if each mean is over all the steps so far.
double step_of_growing_mean(const std::vector<double>& means, std::size_t i) {
  return means[i] * static_cast<double>(i + 1) - means[i - 1] * static_cast<double>(i);
}

/// Returns how many of the first means fall as they do while a window fills.
std::size_t candidate_window(const std::vector<double>& means) {
  if (means.size() < kMinInferredWindow) return 1;
  const double usual = step_of_growing_mean(means, 2);
  if (usual <= 0 || means[0] < kMinFirstStepRatio * usual) return 1;
  std::size_t window = 1;
  while (window < means.size() && means[window] < means[window - 1] &&
         step_of_growing_mean(means, window) >= kWindowEndShare * usual) {
    ++window;
  }
  return window;
}

/// Returns the times of single steps that would give these means.
std::vector<double> recover_step_times(const std::vector<double>& means, std::size_t window) {
  std::vector<double> times;
  for (std::size_t i = 0; i < std::min(means.size(), window + kMaxStepsRecovered); ++i) {
    const std::size_t others = std::min(i, window - 1);
    const auto before = std::span(times).last(others);
    times.push_back(means[i] * static_cast<double>(others + 1) -
                    std::accumulate(before.begin(), before.end(), 0.0));
  }
  return times;
}

/// A gradual warm-up falls as a filling window does. But it has no drop where the first step would
/// leave the window, and a lone slow line after it implies a step of negative time.
bool implies_real_steps(const std::vector<double>& means, std::size_t window) {
  CHECK(window >= kMinInferredWindow && window <= means.size());
  const std::vector<double> times = recover_step_times(means, window);
  const auto [shortest, longest] = std::ranges::minmax(std::span(times).subspan(1));
  if (times.size() == window) return longest <= kMaxUncheckedSpread * shortest;
  return shortest > 0 && times[window] < std::midpoint(times[0], times[2]);
}

/// Returns the index after the last step of the window that holds step `i`, where windows lie end
/// to end.
std::size_t end_of_window(std::size_t i, std::size_t window, std::size_t step_count) {
  return std::min((i / window + 1) * window, step_count);
}

/// Tells whether the lines that whole_windows() keeps show as much time as all lines do. Warm-up is
/// left out of both.
bool preserves_total_time(const std::vector<double>& means, std::size_t window) {
  std::vector<double> all;
  std::vector<double> kept;
  for (std::size_t i = window + 1; i < means.size(); ++i) {
    all.push_back(means[i]);
    kept.push_back(means[end_of_window(i, window, means.size()) - 1]);
  }
  return mean(kept).value_or(0) >= kMinShareOfTimeKept * mean(all).value_or(0);
}

}  // namespace

std::size_t inferred_window(std::span<const LoggedStep> steps) {
  std::vector<double> means;
  for (const LoggedStep& step : steps) means.push_back(to_double(step.duration.value_or(0ns)));
  const std::size_t window = candidate_window(means);
  if (window < kMinInferredWindow) return 1;
  if (!implies_real_steps(means, window) || !preserves_total_time(means, window)) return 1;
  return window;
}

std::vector<LoggedStep> whole_windows(std::span<const LoggedStep> steps, std::size_t window) {
  CHECK(!steps.empty() && window > 1);
  std::vector<LoggedStep> kept{steps[0]};
  kept.back().knows_covers = true;
  for (std::size_t start = 1; start < steps.size();) {
    const std::size_t end = end_of_window(start, window, steps.size());
    LoggedStep step = steps[end - 1];
    step.covers = static_cast<std::int64_t>(end - start);
    step.knows_covers = true;
    if (start == 1) remove_first_from_mean(steps[0], step);
    kept.push_back(std::move(step));
    start = end;
  }
  return kept;
}

void remove_first_from_mean(const LoggedStep& first, LoggedStep& mean) {
  CHECK(mean.covers > 0);
  if (!first.duration || !mean.duration) return;
  const auto steps = static_cast<double>(mean.covers);
  const double stated = to_double(*mean.duration);
  const double corrected = (stated * (steps + 1) - to_double(*first.duration)) / steps;
  if (corrected < 1) return;  // the mean cannot have included the first step
  mean.duration = to_nanos(corrected);
  if (mean.tflops) *mean.tflops *= stated / corrected;
  if (mean.tokens_per_second) *mean.tokens_per_second *= stated / corrected;
}

}  // namespace laptime::logs
