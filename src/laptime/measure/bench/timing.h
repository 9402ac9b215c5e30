// Decides which readings of the timer to take, and when to stop. It needs no device, only a
// function that gives readings.
//
// Each workload is warmed up, timed call by call with cold caches until a StoppingRule is
// satisfied, and then timed in a few hot batches.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

/// Why a series ended: it has its count, its noise is low, its noise no longer changes, or time is
/// up.
enum class StopReason : std::uint8_t { kCount, kQuiet, kSettled, kTime };

struct TimingOptions {
  int warmup = 3;
  std::optional<int> repeat;  ///< Without it, the noise decides.
  Nanos max_time = 3s;        ///< For each workload's cold samples, if the noise decides.
};

/// One workload's samples, each in nanoseconds for one call.
struct RawTimes {
  std::vector<double> cold;
  std::vector<double> hot;  ///< The means of batches.
  std::vector<double> dispatch;
  std::vector<double> clocks_hz;
  int dropped = 0;  ///< Samples that were taken while the clock was throttled.
  StopReason stop = StopReason::kCount;
  bool throttled = false;  ///< The clock stayed low, so such samples had to be kept.
  bool held = false;       ///< The device waited until the work was queued; see TimerMode.
  bool by_host = false;
};

/// Decides when a series of cold samples is long enough.
class StoppingRule {
 public:
  explicit StoppingRule(const TimingOptions& options) : options_(options) {}

  void add(double time);
  /// Returns nothing while more samples are needed. `spent` includes those that were dropped.
  [[nodiscard]] std::optional<StopReason> stop_reason(Nanos spent) const;

 private:
  [[nodiscard]] bool has_settled() const;

  TimingOptions options_;
  std::vector<double> times_;
  std::vector<double> noises_;  // deviation over mean, after each sample from the second
};

struct TimedWorkload {
  /// Returns nothing once the workload has failed.
  std::function<std::optional<TimerReading>(const TimerMode& mode)> take;
  bool may_hold = true;
  bool by_host = false;
};

/// Takes the workloads' samples in turn, so that a drift favours none. `pause` is called after a
/// throttled sample.
std::vector<RawTimes> time_interleaved(const std::vector<TimedWorkload>& workloads,
                                       const TimingOptions& options, std::optional<double> clock_hz,
                                       const std::function<void()>& pause);

}  // namespace laptime::bench

template <>
inline constexpr std::array laptime::kNames<laptime::bench::StopReason>{"count", "quiet", "settled",
                                                                        "time"};
