#include "laptime/measure/bench/timing.h"

#include <numeric>

#include "laptime/base/statistics.h"

namespace laptime::bench {
namespace {

constexpr std::size_t kFewestSamples = 10;
constexpr std::size_t kMostSamples = 2000;
constexpr double kQuietNoise = 0.005;
constexpr std::size_t kSettlingWindow = 64;
constexpr double kSettledSpread = 0.05;
constexpr double kLeastClockShare = 0.75;
constexpr int kMostDropsInARow = 12;
constexpr Nanos kLongestHold = 200ms;
constexpr int kHotBatches = 5;
constexpr Nanos kHotBatchTime = 10ms;

std::optional<double> noise_of(std::span<const double> values) {
  const std::optional<double> deviation = standard_deviation(values);
  if (!deviation) return std::nullopt;
  return *deviation == 0 ? 0 : *deviation / *mean(values);
}

/// One contender's way through its samples.
class Series {
 public:
  Series(const Contender& contender, const TimingOptions& options, std::optional<double> clock_hz)
      : contender_(contender), options_(options), rule_(options), clock_hz_(clock_hz) {
    timing.by_host = contender.by_host;
    timing.held = contender.may_hold && !contender.by_host;
  }

  /// Whether it wants more.
  bool warm_up(int round) {
    return round < options_.warmup && take({.cold = false, .by_host = timing.by_host});
  }

  bool take_cold(const std::function<void()>& rest) {
    if (done_) return false;
    const std::optional<Sample> sample = take(trial(1, true));
    if (!sample) return false;
    spent_ += sample->wall;
    if (changes_method(*sample)) return true;
    if (!is_throttled(*sample)) {
      keep(*sample);
    } else {
      ++timing.dropped;
      timing.throttled = ++drops_in_a_row_ >= kMostDropsInARow;
      rest();
    }
    const std::optional<Stop> stop = rule_.verdict(spent_);
    timing.stop = stop.value_or(timing.stop);
    done_ = stop.has_value();
    return !done_;
  }

  bool take_hot(int round) {
    if (failed_) return false;
    const double cold = std::max(median(timing.cold).value_or(1), 1.0);
    const int samples = static_cast<int>(timing.cold.size());
    if (round >= std::min(cold > 10 * to_double(kHotBatchTime) ? 1 : kHotBatches, samples)) {
      return false;
    }
    const int launches = static_cast<int>(
        std::clamp(to_double(kHotBatchTime) / cold, 1.0, 20.0 * std::min(samples, 10)));
    const std::optional<Sample> sample =
        take(trial(1, false)) ? take(trial(launches, false)) : std::nullopt;
    if (sample && !is_throttled(*sample)) timing.hot.push_back(to_double(sample->time) / launches);
    return true;
  }

  Timing timing;

 private:
  [[nodiscard]] Trial trial(int launches, bool cold) const {
    return {launches, cold, timing.held ? std::optional(kLongestHold) : std::nullopt,
            timing.by_host};
  }

  std::optional<Sample> take(const Trial& trial) {
    const std::optional<Sample> sample = failed_ ? std::nullopt : contender_.take(trial);
    failed_ = !sample;
    return sample;
  }

  [[nodiscard]] bool is_throttled(const Sample& sample) const {
    return !timing.throttled && clock_hz_ && sample.clock_hz &&
           *sample.clock_hz < kLeastClockShare * *clock_hz_;
  }

  /// Work that waits for the device cannot be held, and events do not see work on other queues. One
  /// odd sample may be the host's doing; after three in a row, the series starts afresh in a way
  /// that suits.
  bool changes_method(const Sample& sample) {
    const bool spills = sample.spill > 50us + sample.time / 2;
    odd_in_a_row_ = sample.outwaited || spills ? odd_in_a_row_ + 1 : 0;
    if (odd_in_a_row_ < 3) return odd_in_a_row_ > 0;
    timing = {.by_host = spills};
    rule_ = StoppingRule(options_);
    spent_ = 0ns;
    odd_in_a_row_ = 0;
    return true;
  }

  void keep(const Sample& sample) {
    drops_in_a_row_ = 0;
    rule_.add(timing.cold.emplace_back(to_double(sample.time)));
    if (sample.dispatch) timing.dispatch.push_back(to_double(*sample.dispatch));
    if (sample.clock_hz) timing.clocks_hz.push_back(*sample.clock_hz);
  }

  const Contender& contender_;
  TimingOptions options_;
  StoppingRule rule_;
  std::optional<double> clock_hz_;
  Nanos spent_{};
  int drops_in_a_row_ = 0;
  int odd_in_a_row_ = 0;
  bool done_ = false;
  bool failed_ = false;
};

/// Each round begins with the next one.
void take_turns(std::vector<Series>& all,
                const std::function<bool(Series& series, int round)>& step) {
  bool goes_on = true;
  for (int round = 0; goes_on; ++round) {
    goes_on = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      goes_on = step(all[(i + static_cast<std::size_t>(round)) % all.size()], round) || goes_on;
    }
  }
}

}  // namespace

void StoppingRule::add(double time) {
  times_.push_back(time);
  if (options_.repeat || times_.size() < 2) return;
  noises_.push_back(*noise_of(times_));
}

bool StoppingRule::has_settled() const {
  return noises_.size() >= kSettlingWindow &&
         *noise_of(std::span(noises_).last(kSettlingWindow)) < kSettledSpread;
}

std::optional<Stop> StoppingRule::verdict(Nanos spent) const {
  if (options_.repeat) {
    return std::ssize(times_) >= *options_.repeat ? std::optional(Stop::kCount) : std::nullopt;
  }
  if (times_.size() >= kFewestSamples && noises_.back() < kQuietNoise) return Stop::kQuiet;
  if (has_settled()) return Stop::kSettled;
  if (times_.size() >= kMostSamples) return Stop::kCount;
  if (times_.size() >= 3 && spent >= options_.max_time) return Stop::kTime;
  return std::nullopt;
}

std::vector<Timing> time_interleaved(const std::vector<Contender>& contenders,
                                     const TimingOptions& options, std::optional<double> clock_hz,
                                     const std::function<void()>& rest) {
  std::vector<Series> all;
  all.reserve(contenders.size());
  for (const Contender& contender : contenders) all.emplace_back(contender, options, clock_hz);
  take_turns(all, [](Series& series, int round) { return series.warm_up(round); });
  take_turns(all, [&](Series& series, int /*round*/) { return series.take_cold(rest); });
  take_turns(all, [](Series& series, int round) { return series.take_hot(round); });
  std::vector<Timing> timings(all.size());
  std::ranges::transform(all, timings.begin(), &Series::timing);
  return timings;
}

}  // namespace laptime::bench
