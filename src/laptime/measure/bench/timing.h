// Which samples to take, and when to stop. It needs no device: only something that gives samples.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

enum class Stop : std::uint8_t { kCount, kQuiet, kSettled, kTime };

struct TimingOptions {
  int warmup = 3;
  std::optional<int> repeat;  ///< Without it, the noise decides.
  Nanos max_time = 3s;        ///< For each candidate's cold samples, if the noise decides.
};

/// A time in nanoseconds for each call.
struct Timing {
  std::vector<double> cold;
  std::vector<double> hot;  ///< The means of batches.
  std::vector<double> dispatch;
  std::vector<double> clocks_hz;
  int dropped = 0;
  Stop stop = Stop::kCount;
  bool throttled = false;  ///< It was so nearly throughout, so that nothing could be dropped.
  bool held = false;
  bool by_host = false;
};

/// Decides when a series of cold samples is long enough.
class StoppingRule {
 public:
  explicit StoppingRule(const TimingOptions& options) : options_(options) {}

  void add(double time);
  /// `spent` includes the samples that were dropped.
  [[nodiscard]] std::optional<Stop> verdict(Nanos spent) const;

 private:
  [[nodiscard]] bool has_settled() const;

  TimingOptions options_;
  std::vector<double> times_;
  std::vector<double> noises_;  // deviation over mean, after each sample from the second
};

struct Contender {
  /// Gives nothing once the candidate has failed.
  std::function<std::optional<Sample>(const Trial& trial)> take;
  bool may_hold = true;
  bool by_host = false;
};

/// Takes their samples in turn, so that a drift favours none. `rest` is called after a throttled
/// sample.
std::vector<Timing> time_interleaved(const std::vector<Contender>& contenders,
                                     const TimingOptions& options, std::optional<double> clock_hz,
                                     const std::function<void()>& rest);

}  // namespace laptime::bench

template <>
inline constexpr std::array laptime::kNames<laptime::bench::Stop>{"count", "quiet", "settled",
                                                                  "time"};
