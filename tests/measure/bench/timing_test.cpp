// The statistics of timing, on scripted samples.
#include "laptime/measure/bench/timing.h"

#include <gtest/gtest.h>

namespace laptime::test {
namespace {

using bench::RawTimes;
using bench::StopReason;
using bench::TimerMode;
using bench::TimerReading;

constexpr double kUsualClock = 2e9;

/// `script` gets the number of cold samples so far.
RawTimes time_script(const bench::TimingOptions& options,
                     const std::function<TimerReading(int, const TimerMode&)>& script,
                     int* rests = nullptr) {
  int cold = 0;
  const bench::TimedWorkload workload{
      [&](const TimerMode& mode) { return script(mode.cold ? cold++ : cold, mode); }};
  return bench::time_interleaved({workload}, options, kUsualClock,
                                 [&] {
                                   if (rests != nullptr) ++*rests;
                                 })
      .at(0);
}

TEST(BenchTiming, AQuietSeriesStopsAtTenSamples) {
  const RawTimes timing =
      time_script({}, [](int n, const TimerMode&) { return TimerReading{1ms + n * 1us}; });
  EXPECT_EQ(timing.stop, StopReason::kQuiet);
  EXPECT_EQ(timing.cold.size(), 10U);
}

TEST(BenchTiming, ANoisySeriesStopsOnceItsNoiseHasSettled) {
  const RawTimes timing = time_script(
      {}, [](int n, const TimerMode&) { return TimerReading{n % 2 == 0 ? 10us : 12us}; });
  EXPECT_EQ(timing.stop, StopReason::kSettled);
  EXPECT_GT(timing.cold.size(), 64U);
  EXPECT_LT(timing.cold.size(), 80U);
}

TEST(BenchTiming, ASlowSeriesStopsOnTimeWithThreeSamples) {
  const RawTimes timing = time_script(
      {}, [](int n, const TimerMode&) { return TimerReading{.time = (n + 5) * 1s, .wall = 5s}; });
  EXPECT_EQ(timing.stop, StopReason::kTime);
  EXPECT_EQ(timing.cold, (std::vector{5e9, 6e9, 7e9}));
}

TEST(BenchTiming, ColdHotAndDispatchAreKeptApart) {
  const RawTimes timing = time_script({.repeat = 2}, [](int, const TimerMode& mode) {
    return TimerReading{mode.cold ? 9us : mode.launches * 4us, 2us};
  });
  EXPECT_EQ(timing.cold, (std::vector{9e3, 9e3}));
  EXPECT_EQ(timing.hot, (std::vector{4e3, 4e3}));
  EXPECT_EQ(timing.dispatch, (std::vector{2e3, 2e3}));
}

TEST(BenchTiming, ThrottledSamplesAreDroppedAndReplaced) {
  int rests = 0;
  const RawTimes timing = time_script(
      {.repeat = 3},
      [](int n, const TimerMode&) {
        return n % 2 == 1 ? TimerReading{2ms, {}, 0.74 * kUsualClock}
                          : TimerReading{1ms, {}, 0.76 * kUsualClock};
      },
      &rests);
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6, 1e6}));
  EXPECT_EQ(timing.dropped, 2);
  EXPECT_EQ(rests, 2);
  EXPECT_FALSE(timing.throttled);
}

TEST(BenchTiming, ADeviceThatIsAlwaysThrottledStillGivesSamples) {
  const RawTimes timing = time_script({.repeat = 3}, [](int, const TimerMode&) {
    return TimerReading{2ms, {}, 0.5 * kUsualClock};
  });
  EXPECT_EQ(timing.cold.size(), 3U);
  EXPECT_TRUE(timing.throttled);
}

TEST(BenchTiming, WorkThatWaitsForTheDeviceIsNotHeld) {
  const RawTimes timing = time_script({.repeat = 2}, [](int, const TimerMode& mode) {
    return mode.hold ? TimerReading{.time = 200ms, .hold_timed_out = true} : TimerReading{1ms};
  });
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6}));
  EXPECT_FALSE(timing.held);
}

TEST(BenchTiming, WorkOnOtherQueuesIsTimedByTheHost) {
  const RawTimes timing = time_script({.repeat = 2}, [](int, const TimerMode& mode) {
    return mode.by_host ? TimerReading{1ms} : TimerReading{.time = 2us, .spill = 1ms};
  });
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6}));
  EXPECT_TRUE(timing.by_host);
}

TEST(BenchTiming, CandidatesTakeTurnsAndOneThatFailsDropsOut) {
  std::string order;
  const auto workload = [&](char name, std::ptrdiff_t lasts) {
    return bench::TimedWorkload{[=, &order](const TimerMode& mode) {
      if (mode.cold) order += name;
      return std::ranges::count(order, name) > lasts ? std::nullopt
                                                     : std::optional(TimerReading{1ms});
    }};
  };
  const auto timings = bench::time_interleaved(
      {workload('a', 9), workload('b', 9), workload('c', 1)}, {0, 3}, {}, [] {});
  EXPECT_EQ(order, "abcbcaab");
  EXPECT_EQ(timings[1].cold.size(), 3U);
}

}  // namespace
}  // namespace laptime::test
