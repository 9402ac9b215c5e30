#include "laptime/analysis/steps/stability.h"

#include <algorithm>
#include <cmath>

#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/check.h"

namespace laptime {
namespace {

/// Returns the time of the step at `place`, counted from 1, when all steps are sorted by time.
double time_at_place(std::span<const StepSample> sorted, double place) {
  for (const StepSample& sample : sorted) {
    place -= sample.covers;
    if (place <= 0) return sample.time;
  }
  return sorted.back().time;
}

std::optional<double> weighted_deviation(std::span<const StepSample> samples) {
  if (samples.size() < 2) return std::nullopt;
  WeightedMean times;
  for (const StepSample& sample : samples) times.add(sample.time, sample.covers);
  const double centre = times.mean().value_or(0);
  WeightedMean squares;
  for (const StepSample& sample : samples) {
    squares.add((sample.time - centre) * (sample.time - centre), sample.covers);
  }
  const auto count = static_cast<double>(samples.size());
  return std::sqrt(squares.mean().value_or(0) * count / (count - 1));
}

}  // namespace

void add_stability(StepStatistics& stats) {
  CHECK(!stats.samples.empty());
  std::vector<StepSample> sorted = stats.samples;
  std::ranges::sort(sorted, {}, &StepSample::time);
  double steps = 0;
  for (const StepSample& sample : sorted) steps += sample.covers;
  const double middle = (steps + 1) / 2;
  stats.median = to_nanos(
      (time_at_place(sorted, std::floor(middle)) + time_at_place(sorted, std::ceil(middle))) / 2);
  stats.shortest = to_nanos(sorted.front().time);
  stats.longest = to_nanos(sorted.back().time);
  stats.p95 = to_nanos(time_at_place(sorted, std::ceil(steps * 95 / 100)));
  const std::optional<double> deviation = weighted_deviation(sorted);
  if (deviation && stats.step > 0ns) stats.variation = *deviation / to_double(stats.step);
  // A server's steps vary with its traffic, so they have neither spikes nor drift.
  if (stats.kinds.serves) return;
  stats.spikes = find_spikes(stats.samples);
  std::vector<StepSample> alike = stats.samples;
  const std::string& kind = stats.kinds.groups.front().kind.name;
  std::erase_if(alike, [&](const StepSample& sample) { return sample.kind != kind; });
  stats.drift = find_drift(alike, stats.spikes);
}

}  // namespace laptime
