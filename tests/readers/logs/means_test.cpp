// Lines that are, or only seem to be, means of several steps; and prefixes that only seem ranks.
#include <fmt/format.h>

#include "support/logged.h"

namespace laptime::test {
namespace {

/// Returns NeMo's lines with the times in `start`, and then those in `cycle` eight times.
std::string nemo_times(std::vector<double> start, const std::vector<double>& cycle) {
  for (int i = 0; i < 8; ++i) start.insert(start.end(), cycle.begin(), cycle.end());
  std::string log;
  for (std::size_t step = 0; step < start.size(); ++step) {
    log += fmt::format(
        "Training epoch 0, iteration {0}/99 | global_step: {0} | train_step_timing in s: {1}\n",
        step, start[step]);
  }
  return log;
}

TEST(NemoWindow, AGradualWarmUpIsNone) {
  const Json run = steps_in(nemo_times({6, 4.4, 4.1, 4.05, 4}, {4, 4, 4, 7, 4}));
  EXPECT_EQ(run["steps"]["durations_ns"].size(), 45);
  EXPECT_NEAR(step_seconds(run), 4.56, 0.05);
  EXPECT_EQ(codes_in(run), Strings{});
  EXPECT_EQ(steps_in(nemo_times({6, 4.4, 4.1, 4.05, 4}, {4}))["steps"]["durations_ns"].size(), 13);
}

TEST(NemoWindow, IsReportedUnlessLaterLinesBelieIt) {
  const std::vector<double> filling{20, 12, 9.333, 8, 7.2};
  EXPECT_EQ(codes_in(steps_in(nemo_times(filling, {4}))), Strings{"inferred-window"});
  // Either a step of less than no time would follow, or the slow lines would all be dropped.
  for (const double slow : {7.0, 4.5}) {
    const Json run = steps_in(nemo_times(filling, {4, 4, slow, 4, 4}));
    EXPECT_EQ(run["steps"]["durations_ns"].size(), 45) << slow;
  }
}

TEST(UnevenLines, WeighAsTheStepsThatTheyCover) {
  // Steps take 1 s, and step 501, which has a line to itself, takes 101 s.
  std::string log;
  for (const int step : {0, 100, 200, 300, 400, 500, 501, 600, 700, 800, 900, 1000}) {
    log += fmt::format("{} at {}.000\n", step, step + (step > 500 ? 100 : 0));
  }
  const Json run = steps_in(log, R"(--pattern '(?P<step>\d+) at (?P<total_seconds>[\d.]+)')");
  EXPECT_NEAR(step_seconds(run), 1.1, 1e-6);
  EXPECT_TRUE(has(run["summary"].dump(), "1 spike takes 9.1% of the steady time"));
  EXPECT_NEAR(run["variation"], 3.01, 0.01);
  EXPECT_EQ(run["p95_ns"], 1'000'000'000);
}

std::string prefixed_steps(const char* prefix, int first, double seconds) {
  std::string log;
  for (int step = first; step < first + 3; ++step) {
    log += fmt::format("{}completed step: {}, seconds: {}, loss: 1\n", prefix, step, seconds);
  }
  return log;
}

TEST(Prefixes, ThatDoNotStepTogetherAreSeveralRuns) {
  for (const int first : {1, 25}) {
    const Json run = steps_in(prefixed_steps("1: ", first, 0.087) + prefixed_steps("", 1, 245));
    EXPECT_EQ(step_seconds(run), 245);
    EXPECT_EQ(codes_in(run), Strings{"several-runs"});
  }
  EXPECT_EQ(step_seconds(steps_in(prefixed_steps("0: ", 1, 245) + prefixed_steps("1: ", 1, 2))), 2);
  const Json job = steps_in(prefixed_steps("0: ", 1, 4) + prefixed_steps("1: ", 1, 5));
  EXPECT_EQ(step_seconds(job), 4.5);
  EXPECT_EQ(codes_in(job), Strings{});
}

}  // namespace
}  // namespace laptime::test
