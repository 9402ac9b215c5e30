#include "laptime/measure/bench/timing.h"

#include <numeric>

#include "laptime/base/statistics.h"

namespace laptime::bench {
namespace {

// Fewer samples do not show how large the noise is.
constexpr std::size_t kMinSamples = 10;
// Even a slow workload gets enough samples for a median that is not an extreme.
constexpr std::size_t kMinSamplesOnTimeout = 3;
// A fast workload whose noise never settles stops here, and does not use all of its time.
constexpr std::size_t kMaxSamples = 2000;
// A series is quiet if its deviation is below this share of its mean.
constexpr double kQuietNoise = 0.005;
// A noisy series has settled if its noise varied by less than this share over this many samples.
// More samples would only confirm it.
constexpr std::size_t kSettlingWindow = 64;
constexpr double kSettledSpread = 0.05;
// A clock below this share of its usual rate is throttled, and not just out of its boost.
constexpr double kMinClockShare = 0.75;
// After this many throttled samples in a row, the clock is not going to recover.
constexpr int kMaxDropsInARow = 12;
// Queueing one call takes far less than this, so a hold that lasts so long would never end.
constexpr Nanos kMaxHold = 200ms;
// Other streams are at work if they outlast the timed one by this, and by half of its time. Less
// than that is the cost of synchronising.
constexpr Nanos kMinSpill = 50us;
// One odd reading may be the host's doing. This many in a row are the workload's.
constexpr int kOddReadingsToRestart = 3;

// Hot batches are long enough to hide the cost of starting and ending one, and are few.
constexpr int kHotBatches = 5;
constexpr Nanos kHotBatchTime = 10ms;
// A call that takes longer than this gets a single hot batch.
constexpr Nanos kSlowCall = 10 * kHotBatchTime;
// A batch has at most this many launches, and fewer if the user asked for few samples.
constexpr int kMaxHotLaunches = 200;
constexpr int kHotLaunchesPerSample = 20;

/// Returns the standard deviation over the mean.
std::optional<double> noise_of(std::span<const double> values) {
  const std::optional<double> deviation = standard_deviation(values);
  if (!deviation) return std::nullopt;
  if (*deviation == 0) return 0;
  return *deviation / mean(values).value();
}

/// Takes one workload's samples. Each of its three phases returns whether it wants another turn.
class Series {
 public:
  Series(const TimedWorkload& workload, const TimingOptions& options,
         std::optional<double> clock_hz)
      : workload_(workload), options_(options), rule_(options), clock_hz_(clock_hz) {
    timing.by_host = workload.by_host;
    timing.held = workload.may_hold && !workload.by_host;
  }

  bool warm_up(int round) {
    return round < options_.warmup && take({.cold = false, .by_host = timing.by_host});
  }

  bool take_cold(const std::function<void()>& pause) {
    if (done_) return false;
    const std::optional<TimerReading> reading = take(mode_for(1, true));
    if (!reading) return false;
    spent_ += reading->wall;
    if (drops_as_odd(*reading)) return true;
    if (!is_throttled(*reading)) {
      keep(*reading);
    } else {
      ++timing.dropped;
      timing.throttled = ++drops_in_a_row_ >= kMaxDropsInARow;
      pause();
    }
    const std::optional<StopReason> stop = rule_.stop_reason(spent_);
    timing.stop = stop.value_or(timing.stop);
    done_ = stop.has_value();
    return !done_;
  }

  bool take_hot(int round) {
    if (failed_) return false;
    const double cold = std::max(median(timing.cold).value_or(1), 1.0);
    const int samples = static_cast<int>(timing.cold.size());
    const int batches = cold > to_double(kSlowCall) ? 1 : kHotBatches;
    if (round >= std::min(batches, samples)) return false;
    const double max_launches = std::min(kHotLaunchesPerSample * samples, kMaxHotLaunches);
    const int launches =
        static_cast<int>(std::clamp(to_double(kHotBatchTime) / cold, 1.0, max_launches));
    take(mode_for(1, false));  // This fills the caches, after another workload's turn.
    const std::optional<TimerReading> reading = take(mode_for(launches, false));
    if (reading && !is_throttled(*reading)) {
      timing.hot.push_back(to_double(reading->time) / launches);
    }
    return true;
  }

  RawTimes timing;

 private:
  [[nodiscard]] TimerMode mode_for(int launches, bool cold) const {
    TimerMode mode{.launches = launches, .cold = cold, .by_host = timing.by_host};
    if (timing.held) mode.hold = kMaxHold;
    return mode;
  }

  std::optional<TimerReading> take(const TimerMode& mode) {
    if (failed_) return std::nullopt;
    const std::optional<TimerReading> reading = workload_.take(mode);
    failed_ = !reading;
    return reading;
  }

  [[nodiscard]] bool is_throttled(const TimerReading& reading) const {
    return !timing.throttled && clock_hz_ && reading.clock_hz &&
           *reading.clock_hz < kMinClockShare * *clock_hz_;
  }

  /// Returns whether the reading shows that the timer does not suit the work, and so must be
  /// dropped. Work that waits for the device cannot be held, and events do not see work on other
  /// streams. After several such readings in a row, the series starts afresh with a timer that
  /// suits.
  bool drops_as_odd(const TimerReading& reading) {
    const bool spills = reading.spill > kMinSpill + reading.time / 2;
    if (!reading.hold_timed_out && !spills) {
      odd_in_a_row_ = 0;
      return false;
    }
    if (++odd_in_a_row_ < kOddReadingsToRestart) return true;
    timing = {.by_host = spills};
    rule_ = StoppingRule(options_);
    spent_ = 0ns;
    odd_in_a_row_ = 0;
    return true;
  }

  void keep(const TimerReading& reading) {
    drops_in_a_row_ = 0;
    rule_.add(timing.cold.emplace_back(to_double(reading.time)));
    if (reading.dispatch) timing.dispatch.push_back(to_double(*reading.dispatch));
    if (reading.clock_hz) timing.clocks_hz.push_back(*reading.clock_hz);
  }

  const TimedWorkload& workload_;
  TimingOptions options_;
  StoppingRule rule_;
  std::optional<double> clock_hz_;
  Nanos spent_{};
  int drops_in_a_row_ = 0;
  int odd_in_a_row_ = 0;
  bool done_ = false;
  bool failed_ = false;
};

/// Calls `step` for each series in turn until none wants more. Each round begins with the next
/// series.
void take_turns(std::vector<Series>& all,
                const std::function<bool(Series& series, int round)>& step) {
  bool goes_on = true;
  for (int round = 0; goes_on; ++round) {
    goes_on = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (step(all[(i + static_cast<std::size_t>(round)) % all.size()], round)) goes_on = true;
    }
  }
}

}  // namespace

void StoppingRule::add(double time) {
  times_.push_back(time);
  if (options_.repeat || times_.size() < 2) return;
  noises_.push_back(noise_of(times_).value());
}

bool StoppingRule::has_settled() const {
  return noises_.size() >= kSettlingWindow &&
         noise_of(std::span(noises_).last(kSettlingWindow)).value() < kSettledSpread;
}

std::optional<StopReason> StoppingRule::stop_reason(Nanos spent) const {
  if (options_.repeat) {
    if (std::ssize(times_) >= *options_.repeat) return StopReason::kCount;
    return std::nullopt;
  }
  if (times_.size() >= kMinSamples && noises_.back() < kQuietNoise) return StopReason::kQuiet;
  if (has_settled()) return StopReason::kSettled;
  if (times_.size() >= kMaxSamples) return StopReason::kCount;
  if (times_.size() >= kMinSamplesOnTimeout && spent >= options_.max_time) return StopReason::kTime;
  return std::nullopt;
}

std::vector<RawTimes> time_interleaved(const std::vector<TimedWorkload>& workloads,
                                       const TimingOptions& options, std::optional<double> clock_hz,
                                       const std::function<void()>& pause) {
  std::vector<Series> all;
  all.reserve(workloads.size());
  for (const TimedWorkload& workload : workloads) all.emplace_back(workload, options, clock_hz);
  take_turns(all, [](Series& series, int round) { return series.warm_up(round); });
  take_turns(all, [&](Series& series, int /*round*/) { return series.take_cold(pause); });
  take_turns(all, [](Series& series, int round) { return series.take_hot(round); });
  std::vector<RawTimes> timings(all.size());
  std::ranges::transform(all, timings.begin(), &Series::timing);
  return timings;
}

}  // namespace laptime::bench
