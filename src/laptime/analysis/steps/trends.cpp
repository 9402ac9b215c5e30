#include "laptime/analysis/steps/trends.h"

#include <map>
#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr std::size_t kNeighbours = 5;  // on each side
constexpr double kSpikeFactor = 1.25;
constexpr double kSpikeScatters = 9;  // median distances: about six standard deviations
constexpr std::size_t kFewestForSpikes = 4;
constexpr std::size_t kFewestAtEachEnd = 3;
constexpr double kLeastDrift = 0.03;

std::vector<double> times_of(std::span<const Sample> samples) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.time);
  return times;
}

/// The higher of the levels before and after it, so that a lasting change makes no spike.
double level_around(std::span<const Sample> samples, std::size_t at) {
  const auto before = samples.first(at).last(std::min(at, kNeighbours));
  const auto after = samples.subspan(at + 1).first(std::min(samples.size() - at - 1, kNeighbours));
  // One or two neighbours may be spikes themselves.
  const bool both = std::min(before.size(), after.size()) >= kFewestAtEachEnd;
  if (!both) return *median(times_of(before.size() > after.size() ? before : after));
  return std::max(*median(times_of(before)), *median(times_of(after)));
}

/// Where two levels explain the times better than a straight line does.
std::optional<std::size_t> break_point(const std::vector<double>& times) {
  const auto count = static_cast<double>(times.size());
  const double centre = *mean(times);
  double moment = 0;
  double sum = 0;
  double best = 0;
  std::size_t at = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto left = static_cast<double>(i);
    const double explained = i == 0 ? 0 : sum * sum * count / (left * (count - left));
    if (explained > best) std::tie(best, at) = std::pair(explained, i);
    sum += times[i] - centre;
    moment += (left - (count - 1) / 2) * (times[i] - centre);
  }
  const double by_line = moment * moment * 12 / (count * (count * count - 1));
  const bool inside = at >= kFewestAtEachEnd && times.size() - at >= kFewestAtEachEnd;
  return inside && best > by_line ? std::optional(at) : std::nullopt;
}

}  // namespace

std::vector<Spike> find_spikes(std::span<const Sample> samples) {
  if (samples.size() < kFewestForSpikes) return {};
  std::vector<double> levels;
  std::vector<double> distances;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    distances.push_back(std::abs(samples[i].time - levels.emplace_back(level_around(samples, i))));
  }
  const double scatter = *median(distances);
  std::vector<Spike> spikes;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto [step, time, covers] = samples[i];
    if (time > std::max(kSpikeFactor * levels[i], levels[i] + kSpikeScatters * scatter)) {
      spikes.push_back({step, to_nanos(time), to_nanos((time - levels[i]) * covers)});
    }
  }
  return spikes;
}

Nanos spike_excess_per_step(std::span<const Sample> samples, std::span<const Spike> spikes) {
  double excess = 0;
  for (const Spike& spike : spikes) excess += to_double(spike.excess);
  double steps = 0;
  for (const Sample& sample : samples) steps += sample.covers;
  return to_nanos(excess / std::max(steps, 1.0));
}

std::optional<std::int64_t> spike_period(std::span<const Spike> spikes) {
  std::map<std::int64_t, std::size_t> gaps;
  for (std::size_t i = 1; i < spikes.size(); ++i) ++gaps[spikes[i].step - spikes[i - 1].step];
  for (const auto& [gap, count] : gaps) {
    if (gap > 1 && count >= 2 && 2 * count >= spikes.size()) return gap;
  }
  return std::nullopt;
}

std::optional<Drift> find_drift(std::span<const Sample> samples, std::span<const Spike> spikes) {
  std::set<std::int64_t> spiking;
  for (const Spike& spike : spikes) spiking.insert(spike.step);
  std::vector<Sample> calm(samples.begin(), samples.end());
  std::erase_if(calm, [&](const Sample& sample) { return spiking.contains(sample.step); });
  if (calm.size() < 3 * kFewestAtEachEnd) return std::nullopt;
  const std::vector<double> times = times_of(calm);
  const std::optional<std::size_t> at = break_point(times);
  const std::size_t fifth = std::max(kFewestAtEachEnd, times.size() / 5);
  const auto early = std::span(times).first(at.value_or(fifth));
  const auto late = std::span(times).last(at ? times.size() - *at : fifth);
  const double from = *median({early.begin(), early.end()});
  const double to = *median({late.begin(), late.end()});
  // The best of all break points was picked, so the usual margin would be too easy to pass.
  const double margin = *welch_margin(early, late) * (at ? 2 : 1.5);
  if (std::abs(to - from) < std::max(kLeastDrift * std::min(from, to), margin) || to == from) {
    return std::nullopt;
  }
  return Drift{to_nanos(from), to_nanos(to), at ? std::optional(calm[*at].step) : std::nullopt};
}

}  // namespace laptime
