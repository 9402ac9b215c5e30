// The gate on traces passes only on evidence that B is not slower, and says what it left out.
#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/text.h"
#include "laptime/explain/diff.h"
#include "support/checks.h"
#include "support/runs.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

using StepTimes = std::vector<Nanos>;

Gate gate_on(const TraceBuilder& a, const TraceBuilder& b, double limit = 0.05) {
  return *pair_of(a.job(), b.job(), limit).gate;
}

Gate gate_on(const StepTimes& a, const StepTimes& b, double limit = 0.05) {
  return gate_on(steps_of(a), steps_of(b), limit);
}

/// `count` steps, of which the first have these times and the others 10 ms.
StepTimes beginning_with(StepTimes first, std::size_t count = 10) {
  first.resize(count, 10ms);
  return first;
}

::testing::AssertionResult fails_with(const Gate& gate, const std::string& words) {
  if (gate.passed()) return ::testing::AssertionFailure() << "it passed: " << gate.reason();
  return has(gate.reason(), words);
}

::testing::AssertionResult passes_with(const Gate& gate, const std::string& words) {
  if (!gate.passed()) return ::testing::AssertionFailure() << "it failed: " << gate.reason();
  return has(gate.reason(), words);
}

TEST(Gate, FailsOnlyAboveItsLimit) {
  EXPECT_TRUE(gate_on(StepTimes{100ms}, {107ms}, 0.07).passed());
  EXPECT_FALSE(gate_on(StepTimes{100ms}, {107'001us}, 0.07).passed());
  EXPECT_FALSE(gate_on(StepTimes{100ms}, {102ms}, 0.01).passed());
  EXPECT_TRUE(gate_on(StepTimes{100ms}, {50ms}, 0).passed());
}

TEST(Gate, UnsurePassesOnlyIfItsWholeIntervalWould) {
  EXPECT_TRUE(fails_with(gate_on({100ms, 90ms, 110ms}, {94ms, 114ms, 104ms}), "unsure"));
  EXPECT_TRUE(passes_with(gate_on({100ms, 90ms, 110ms}, {94ms, 114ms, 104ms}, 0.5), "unsure"));
}

TEST(Gate, MeansThatAgreeInLargeNoiseAreNoEvidence) {
  EXPECT_TRUE(fails_with(gate_on({100ms, 70ms, 130ms}, {75ms, 131ms, 100ms}), "could hide"));
  const StepTimes with_checkpoints{10ms, 10ms, 50ms, 10ms, 10ms, 50ms};
  EXPECT_TRUE(gate_on(with_checkpoints, with_checkpoints).passed());
}

TEST(Gate, PeriodicWorkOnOtherStepsIsNoNoise) {
  StepTimes a(60, 10ms);
  StepTimes b(60, 10ms);
  for (std::size_t i = 19; i < a.size(); i += 20) a[i] = b[i - 2] = 100ms;
  EXPECT_TRUE(gate_on(a, b).passed());
}

TEST(Gate, StepsThatOnlyTheLongerRunReachesHideNothing) {
  StepTimes with_costly_end(12, 10ms);
  with_costly_end.resize(20, 60ms);
  EXPECT_TRUE(fails_with(gate_on(with_costly_end, StepTimes(12, 15ms)),
                         "in the first 12 steps, which both ran: 10.0 ms -> 15.0 ms"));
  EXPECT_TRUE(gate_on(with_costly_end, StepTimes(12, 10ms)).passed());
  EXPECT_TRUE(
      fails_with(gate_on(StepTimes(12, 10ms), {10ms}), "B has only 1 step, where A has 12"));
}

TEST(Gate, WarmUpThatBothHaveMayVary) {
  EXPECT_TRUE(passes_with(
      gate_on(beginning_with({90ms, 70ms, 50ms, 40ms}), beginning_with({90ms, 70ms, 50ms, 48ms})),
      "B lost 8.00 ms more than A"));
}

TEST(Gate, OneSlowFirstStepIsExcusedAndSaid) {
  EXPECT_TRUE(passes_with(gate_on(beginning_with({}), beginning_with({50ms})),
                          "B lost 40.0 ms more than A in its 1 warm-up step"));
  EXPECT_EQ(gate_on(beginning_with({50ms}), beginning_with({50ms})).caveats, Strings{});
}

TEST(Gate, FurtherWarmUpThatOnlyBHasCounts) {
  const StepTimes slow_start = beginning_with({30ms, 30ms, 30ms, 30ms});
  EXPECT_TRUE(fails_with(gate_on(beginning_with({}), slow_start),
                         "B is 67% slower with its 3 warm-up steps"));
  EXPECT_EQ(judge(steps_of(beginning_with({})).job(), steps_of(slow_start).job()).verdict,
            Verdict::kUnsure);
  EXPECT_EQ(judge(steps_of(slow_start).job(), steps_of(beginning_with({})).job()).verdict,
            Verdict::kUnsure);
  EXPECT_TRUE(gate_on(slow_start, slow_start).passed());
  EXPECT_TRUE(gate_on(slow_start, beginning_with({})).passed());
  EXPECT_FALSE(gate_on(slow_start, beginning_with({30ms, 30ms, 30ms, 90ms})).passed());
}

TEST(Gate, WarmUpThatTheTraceOrTheUserExplainsIsExcused) {
  TraceBuilder compiling = steps_of(beginning_with({50ms, 50ms}));
  compiling.call("cuModuleLoad", 55ms, 40ms);
  EXPECT_TRUE(passes_with(gate_on(steps_of(beginning_with({})), compiling), "2 warm-up steps"));
  const Job a = make_job("a", steps_of(beginning_with({})).profile({.skip = 2}));
  const Job b = make_job("b", steps_of(beginning_with({50ms, 50ms})).profile({.skip = 2}));
  EXPECT_TRUE(passes_with(*pair_of(a, b, 0.05).gate, "2 warm-up steps"));
}

TEST(Gate, WarmUpIsNotMostOfACapture) {
  const StepTimes falling{80ms, 60ms, 45ms, 30ms, 10ms};
  EXPECT_EQ(steps_of(falling).job().samples.size(), 4);
  EXPECT_FALSE(gate_on(beginning_with({}), falling).passed());
}

TEST(Gate, SlowStepsThatLostAKernelCount) {
  const TraceBuilder a = steps_of(beginning_with({}, 5));
  TraceBuilder slow = steps_of({10ms, 10ms, 40ms, 10ms, 40ms});
  EXPECT_TRUE(fails_with(gate_on(a, slow.launch(55ms).launch(105ms)), "2 steps that lost kernels"));
  EXPECT_TRUE(gate_on(a, steps_of(beginning_with({}, 5)).launch(28ms)).passed());
  // The first whole step is not the first step.
  EXPECT_TRUE(
      fails_with(gate_on(a, steps_of(beginning_with({10ms, 200ms})).launch(9ms)), "warm-up"));
}

/// Steps of 20 ms with eight equal kernels each, marked by these two phases or not at all.
TraceBuilder paired_steps(const std::string& phases) {
  TraceBuilder builder;
  for (int step = 0; step < 5; ++step) {
    for (int i = 0; i < 8; ++i) {
      const Nanos start = 1ms + step * 20ms + i * 2500us;
      builder.launch(start).kernel(fmt::format("k{}", i % 4), start + 5us, 2ms);
    }
    for (std::size_t edge = 0; edge < phases.size(); ++edge) {
      builder.raw(fmt::format(
          R"({{"ph": "{}", "cat": "user_annotation", "name": "ProfilerStep#{}", "pid": 1, "tid": 1, "ts": {}}})",
          phases[edge], step,
          TraceBuilder::timestamp(1ms + (step + static_cast<int>(edge)) * 20ms)));
    }
  }
  return builder;
}

TEST(Gate, StepsMarkedByBeginAndEndAreRead) {
  for (const char* phases : {"BE", "be"}) {
    EXPECT_EQ(paired_steps(phases).job().samples, std::vector<double>(5, 20e6));
    EXPECT_EQ(
        profile_from_text(paired_steps(phases).json(), {.block_size = 256}).ranks[0].steps.size(),
        5);
    EXPECT_TRUE(fails_with(gate_on(steps_of(beginning_with({})), paired_steps(phases)), "slower"));
  }
}

TEST(Gate, GuessedStepsAreNoMatchForMarkedOnes) {
  for (const char* phases : {"", "B"}) {
    EXPECT_TRUE(fails_with(gate_on(paired_steps("BE"), paired_steps(phases)), "were guessed"));
  }
  EXPECT_TRUE(passes_with(gate_on(paired_steps(""), paired_steps("")), "were guessed"));
}

TEST(Gate, ATraceWithoutItsDeviceIsNoEvidence) {
  const TraceBuilder host = TraceBuilder().step(0ms, 5ms).op("aten::mm", 1ms, 1ms);
  EXPECT_TRUE(fails_with(gate_on(steps_of({10ms}), host), "no device work"));
}

}  // namespace
}  // namespace laptime::test
