#include "laptime/analysis/steps/trends.h"

#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// The level around a step comes from this many steps on each side: few enough to follow a drift.
constexpr std::size_t kNeighbours = 5;
// A median needs this many steps, since one or two of them may be spikes.
constexpr std::size_t kMinStepsForLevel = 3;
// A spike is this many times its level, so that a very steady series has no trivial spikes,
constexpr double kSpikeFactor = 1.25;
// and this many median deviations above it, which is about six standard deviations.
constexpr double kSpikeDeviations = 9;
// A spike needs enough other steps to give a level.
constexpr std::size_t kMinStepsForSpikes = kMinStepsForLevel + 1;
// Drift needs a level at each end, and as many steps between them.
constexpr std::size_t kMinStepsForDrift = 3 * kMinStepsForLevel;
// A gradual drift is measured between the first and the last of this many parts of the series.
constexpr std::size_t kDriftParts = 5;
// A smaller drift would not change a verdict either.
constexpr double kMinDrift = 0.03;
// Drift must exceed this many 95% margins. The best of all break points is picked for a sudden
// change, which makes a margin easier to pass by chance.
constexpr double kMarginsForGradualDrift = 1.5;
constexpr double kMarginsForSuddenChange = 2;

std::vector<double> times_of(std::span<const StepSample> samples) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const StepSample& sample : samples) times.push_back(sample.time);
  return times;
}

/// Returns the higher of the medians before and after a step, so that a lasting change makes no
/// spike. Near an end of the series, only the longer side counts.
double level_around(std::span<const StepSample> samples, std::size_t at) {
  const auto before = samples.first(at).last(std::min(at, kNeighbours));
  const auto after = samples.subspan(at + 1).first(std::min(samples.size() - at - 1, kNeighbours));
  const auto level = [](std::span<const StepSample> side) {
    return median(times_of(side)).value();
  };
  if (std::min(before.size(), after.size()) >= kMinStepsForLevel) {
    return std::max(level(before), level(after));
  }
  if (before.size() > after.size()) return level(before);
  return level(after);
}

/// Returns where the times change suddenly, if two levels explain more of their variance than a
/// straight line does.
std::optional<std::size_t> break_point(const std::vector<double>& times) {
  const auto count = static_cast<double>(times.size());
  const double centre = mean(times).value();
  double moment = 0;    // the sum of products of centred positions and centred times
  double left_sum = 0;  // of the centred times before `i`
  double explained_by_levels = 0;
  std::size_t at = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto left = static_cast<double>(i);
    if (i > 0) {
      const double explained = left_sum * left_sum * count / (left * (count - left));
      if (explained > explained_by_levels) {
        explained_by_levels = explained;
        at = i;
      }
    }
    left_sum += times[i] - centre;
    moment += (left - (count - 1) / 2) * (times[i] - centre);
  }
  // The squares of the centred positions sum to n * (n * n - 1) / 12.
  const double explained_by_line = moment * moment * 12 / (count * (count * count - 1));
  const bool has_two_levels = at >= kMinStepsForLevel && times.size() - at >= kMinStepsForLevel;
  if (has_two_levels && explained_by_levels > explained_by_line) return at;
  return std::nullopt;
}

}  // namespace

std::vector<Spike> find_spikes(std::span<const StepSample> samples) {
  if (samples.size() < kMinStepsForSpikes) return {};
  std::vector<double> levels;
  std::vector<double> distances;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    levels.push_back(level_around(samples, i));
    distances.push_back(std::abs(samples[i].time - levels[i]));
  }
  const double deviation = median(distances).value();
  std::vector<Spike> spikes;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto& [step, time, covers, kind] = samples[i];
    if (time > std::max(kSpikeFactor * levels[i], levels[i] + kSpikeDeviations * deviation)) {
      spikes.push_back({step, to_nanos(time), to_nanos((time - levels[i]) * covers)});
    }
  }
  return spikes;
}

Nanos spike_excess_per_step(std::span<const StepSample> samples, std::span<const Spike> spikes) {
  double excess = 0;
  for (const Spike& spike : spikes) excess += to_double(spike.excess);
  double steps = 0;
  for (const StepSample& sample : samples) steps += sample.covers;
  return to_nanos(excess / std::max(steps, 1.0));
}

std::optional<Drift> find_drift(std::span<const StepSample> samples,
                                std::span<const Spike> spikes) {
  std::set<std::int64_t> spiking;
  for (const Spike& spike : spikes) spiking.insert(spike.step);
  std::vector<StepSample> ordinary(samples.begin(), samples.end());
  std::erase_if(ordinary, [&](const StepSample& sample) { return spiking.contains(sample.step); });
  if (ordinary.size() < kMinStepsForDrift) return std::nullopt;
  const std::vector<double> times = times_of(ordinary);

  std::size_t early_count = std::max(kMinStepsForLevel, times.size() / kDriftParts);
  std::size_t late_count = early_count;
  double margins = kMarginsForGradualDrift;
  std::optional<std::int64_t> since;
  if (const std::optional<std::size_t> at = break_point(times)) {
    early_count = *at;
    late_count = times.size() - *at;
    margins = kMarginsForSuddenChange;
    since = ordinary[*at].step;
  }
  const auto early = std::span(times).first(early_count);
  const auto late = std::span(times).last(late_count);
  const double from = median({early.begin(), early.end()}).value();
  const double to = median({late.begin(), late.end()}).value();
  const double threshold =
      std::max(kMinDrift * std::min(from, to), welch_margin(early, late).value() * margins);
  if (to == from || std::abs(to - from) < threshold) return std::nullopt;
  return Drift{to_nanos(from), to_nanos(to), since};
}

}  // namespace laptime
