// The statistics of timing, on scripted samples.
#include "laptime/measure/bench/timing.h"

#include <gtest/gtest.h>

namespace laptime::test {
namespace {

using bench::Sample;
using bench::Stop;
using bench::Timing;
using bench::Trial;

constexpr double kUsualClock = 2e9;

/// `script` gets the number of cold samples so far.
Timing time_script(const bench::TimingOptions& options,
                   const std::function<Sample(int, const Trial&)>& script, int* rests = nullptr) {
  int cold = 0;
  const bench::Contender contender{
      [&](const Trial& trial) { return script(trial.cold ? cold++ : cold, trial); }};
  return bench::time_interleaved({contender}, options, kUsualClock,
                                 [&] { rests != nullptr ? ++*rests : 0; })
      .at(0);
}

TEST(Timing, AQuietSeriesStopsAtTenSamples) {
  const Timing timing = time_script({}, [](int n, const Trial&) { return Sample{1ms + n * 1us}; });
  EXPECT_EQ(timing.stop, Stop::kQuiet);
  EXPECT_EQ(timing.cold.size(), 10U);
}

TEST(Timing, ANoisySeriesStopsOnceItsNoiseHasSettled) {
  const Timing timing =
      time_script({}, [](int n, const Trial&) { return Sample{n % 2 == 0 ? 10us : 12us}; });
  EXPECT_EQ(timing.stop, Stop::kSettled);
  EXPECT_GT(timing.cold.size(), 64U);
  EXPECT_LT(timing.cold.size(), 80U);
}

TEST(Timing, ASlowSeriesStopsOnTimeWithThreeSamples) {
  const Timing timing =
      time_script({}, [](int n, const Trial&) { return Sample{.time = (n + 5) * 1s, .wall = 5s}; });
  EXPECT_EQ(timing.stop, Stop::kTime);
  EXPECT_EQ(timing.cold, (std::vector{5e9, 6e9, 7e9}));
}

TEST(Timing, ColdHotAndDispatchAreKeptApart) {
  const Timing timing = time_script({.repeat = 2}, [](int, const Trial& trial) {
    return Sample{trial.cold ? 9us : trial.launches * 4us, 2us};
  });
  EXPECT_EQ(timing.cold, (std::vector{9e3, 9e3}));
  EXPECT_EQ(timing.hot, (std::vector{4e3, 4e3}));
  EXPECT_EQ(timing.dispatch, (std::vector{2e3, 2e3}));
}

TEST(Timing, ThrottledSamplesAreDroppedAndReplaced) {
  int rests = 0;
  const Timing timing = time_script(
      {.repeat = 3},
      [](int n, const Trial&) {
        return n % 2 == 1 ? Sample{2ms, {}, 0.74 * kUsualClock}
                          : Sample{1ms, {}, 0.76 * kUsualClock};
      },
      &rests);
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6, 1e6}));
  EXPECT_EQ(timing.dropped, 2);
  EXPECT_EQ(rests, 2);
  EXPECT_FALSE(timing.throttled);
}

TEST(Timing, ADeviceThatIsAlwaysThrottledStillGivesSamples) {
  const Timing timing = time_script({.repeat = 3}, [](int, const Trial&) {
    return Sample{2ms, {}, 0.5 * kUsualClock};
  });
  EXPECT_EQ(timing.cold.size(), 3U);
  EXPECT_TRUE(timing.throttled);
}

TEST(Timing, WorkThatWaitsForTheDeviceIsNotHeld) {
  const Timing timing = time_script({.repeat = 2}, [](int, const Trial& trial) {
    return trial.hold ? Sample{.time = 200ms, .outwaited = true} : Sample{1ms};
  });
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6}));
  EXPECT_FALSE(timing.held);
}

TEST(Timing, WorkOnOtherQueuesIsTimedByTheHost) {
  const Timing timing = time_script({.repeat = 2}, [](int, const Trial& trial) {
    return trial.by_host ? Sample{1ms} : Sample{.time = 2us, .spill = 1ms};
  });
  EXPECT_EQ(timing.cold, (std::vector{1e6, 1e6}));
  EXPECT_TRUE(timing.by_host);
}

TEST(Timing, CandidatesTakeTurnsAndOneThatFailsDropsOut) {
  std::string order;
  const auto contender = [&](char name, std::ptrdiff_t lasts) {
    return bench::Contender{[=, &order](const Trial& trial) {
      if (trial.cold) order += name;
      return std::ranges::count(order, name) > lasts ? std::nullopt : std::optional(Sample{1ms});
    }};
  };
  const auto timings = bench::time_interleaved(
      {contender('a', 9), contender('b', 9), contender('c', 1)}, {0, 3}, {}, [] {});
  EXPECT_EQ(order, "abcbcaab");
  EXPECT_EQ(timings[1].cold.size(), 3U);
}

}  // namespace
}  // namespace laptime::test
