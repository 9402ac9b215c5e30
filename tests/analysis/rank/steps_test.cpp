#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/rank/period.h"
#include "laptime/analysis/steps/warmup.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

std::vector<Nanos> durations(const Profile& profile) {
  std::vector<Nanos> all;
  for (const Step& step : profile.ranks.at(0).steps) all.push_back(step.duration);
  return all;
}

std::string uses(const Profile& profile) {
  Strings all;
  for (const Step& step : profile.ranks.at(0).steps) all.emplace_back(name_of(step.use));
  return join(all, " ");
}

std::optional<Period> period_of(std::string_view letters) {
  PagedTable<std::uint64_t> sequence(std::make_shared<Pager>());
  for (const char letter : letters) sequence.push_back(static_cast<std::uint64_t>(letter));
  return find_period(sequence);
}

TEST(Steps, ABoundaryWaitsForTheWorkLaunchedBeforeIt) {
  TraceBuilder builder;
  builder.step(0us, 100us).launch(10us).kernel("k", 20us, 130us);
  builder.step(100us, 100us).launch(110us).kernel("k", 150us, 140us);
  EXPECT_EQ(durations(builder.profile()), (std::vector<Nanos>{150us, 140us}));
}

TEST(Steps, WorkQueuedBeforeTheCaptureIsInNoStep) {
  TraceBuilder builder;
  builder.kernel("earlier", 5us, 35us).step(0us, 100us).launch(10us).kernel("k", 40us, 10us);
  const Job job = builder.job();
  EXPECT_EQ(job.ledger.step, 60us);
  EXPECT_EQ(time_of(job, "earlier"), 0us);
}

TEST(Steps, OtherUnlinkedWorkCountsAsLaunchedWhenItStarts) {
  TraceBuilder builder;
  builder.step(0us, 100us).launch(10us).kernel("k", 20us, 10us).unlinked().kernel("u", 90us, 30us);
  EXPECT_EQ(builder.job().ledger.step, 120us);
}

TEST(Steps, WarmupIsEachSlowLeadingStep) {
  EXPECT_EQ(count_slow_leading_steps({900ms, 126ms, 100ms, 100ms, 100ms}), 2);
  EXPECT_EQ(count_slow_leading_steps({125ms, 100ms, 100ms}), 0);
  EXPECT_EQ(count_slow_leading_steps({100ms, 900ms, 100ms, 100ms}), 0);
  EXPECT_EQ(count_slow_leading_steps({200ms, 100ms}), 0);
  EXPECT_EQ(count_slow_leading_steps({201ms, 100ms}), 1);
  EXPECT_EQ(count_slow_leading_steps({900ms, 300ms, 100ms}), 2);
  EXPECT_EQ(count_slow_leading_steps({900ms}), 0);
}

TEST(Steps, SkipOverridesWarmupButKeepsTheLastStep) {
  const TraceBuilder builder = steps_of({900us, 100us, 100us});
  EXPECT_EQ(uses(builder.profile()), "warm-up steady steady");
  EXPECT_EQ(uses(builder.profile({.skip = 0})), "steady steady steady");
  const Profile too_many = builder.profile({.skip = 3});
  EXPECT_EQ(uses(too_many), "warm-up warm-up steady");
  EXPECT_EQ(codes(too_many.warnings), Strings{"skip-too-large"});
}

TEST(Steps, ALastStepThatLaunchedNothingIsLeftOut) {
  const Job job = steps_of({100us, 100us}).step(200us, 5us).job();
  EXPECT_EQ(uses(job.profile), "steady steady no-work");
  EXPECT_EQ(job.ledger.step, 100us);
}

TEST(Steps, AStepThatLostAKernelIsLeftOut) {
  const Profile profile = steps_of({100us, 100us, 100us}).launch(180us).profile();
  EXPECT_EQ(uses(profile), "steady lost-kernels steady");
  EXPECT_EQ(codes(profile.warnings), Strings{"missing-kernels"});
}

TEST(Steps, CallsThatNeedNoKernelAreNotLosses) {
  TraceBuilder builder = steps_of({100us, 100us});
  builder.call("cudaMemsetAsync", 60us, 1us).call("cudaLaunchHostFunc", 62us, 1us);
  builder.call("cudaStreamBeginCapture", 70us, 1us).launch(72us);
  builder.call("cudaStreamEndCapture", 75us, 1us);
  builder.call("cudaLaunchKernel", 80us, 5us)
      .call("cuLaunchKernel", 81us, 2us)
      .kernel("k", 90us, 1us);
  EXPECT_EQ(codes(builder.profile().warnings), Strings{});
}

TEST(Steps, StepsThatLostLaunchesAndKernelsAlikeAreLeftOut) {
  TraceBuilder builder;
  for (int i = 0; i < 10; ++i) {
    const Nanos start = i * 50us;
    if (i % 2 == 0) builder.step(start, 100us);
    builder.op("aten::relu", start, 10us);
    if (i < 5) builder.launch(start + 1us).kernel("k", start + 5us, 20us);
  }
  EXPECT_EQ(uses(builder.profile()), "steady steady lost-kernels lost-kernels lost-kernels");
}

TEST(Steps, WhenEveryStepLostAKernelItsTimeIsUnknownRatherThanTheHosts) {
  const Job job = steps_of({100us}).launch(70us).job();
  EXPECT_EQ(time_of(job, "unknown"), 48us);
  EXPECT_TRUE(has(job.profile.warnings.at(0).message, "no step is whole"));
}

TEST(Steps, ACutThatTookOneThreadsKernelsLeavesNoStepToTrust) {
  TraceBuilder builder = steps_of({100us, 100us});
  builder.thread(2).op("MmBackward0", 60us, 20us).op("MmBackward0", 160us, 20us);
  const std::string text = builder.json();
  const Job job = make_job("", profile_from_text(text.substr(0, text.size() - 2)));
  EXPECT_EQ(codes(job.profile.warnings), (Strings{"truncated", "missing-kernels"}));
  EXPECT_TRUE(job.doubtful());
  EXPECT_EQ(time_of(job, "launch-bound"), 1us);  // before the first kernel; the rest is unknown
}

TEST(Steps, AKernelThatLostItsLengthIsLost) {
  const Profile profile = steps_of({100us, 100us}).launch(70us).kernel("work", 75us, 0us).profile();
  EXPECT_EQ(uses(profile), "lost-kernels steady");
}

TEST(Steps, APersistentKernelEndsNoStep) {
  const Profile profile =
      steps_of({100us, 100us, 100us}).stream(9).launch(5us).kernel("poll", 9us, 1s).profile();
  EXPECT_EQ(durations(profile), (std::vector<Nanos>{100us, 100us, 100us}));
  EXPECT_EQ(codes(profile.warnings), Strings{"outlasting-work"});
}

TEST(Steps, OneThatRunsIntoAMissingMarkerIsLeftOut) {
  TraceBuilder builder = steps_of({100us, 100us, 100us, 100us});
  std::erase_if(builder.events(),
                [](const std::string& e) { return contains(e, "ProfilerStep#2"); });
  EXPECT_EQ(uses(builder.profile()), "steady incomplete steady");
  EXPECT_EQ(codes(builder.profile().warnings), Strings{"missing-steps"});
}

TEST(Steps, AMarkerThatCoversLittleOfTheLoopLeavesTheLastStepOut) {
  const TraceBuilder builder = TraceBuilder().annotation("a", 0us, 5us).annotation("a", 100us, 5us);
  EXPECT_EQ(codes(builder.profile({.marker = "a"}).warnings), Strings{"partial-step"});
  EXPECT_EQ(uses(builder.profile({.marker = "a"})), "steady incomplete");
}

TEST(Steps, AnyAnnotationCanMarkThem) {
  TraceBuilder builder;
  builder.annotation("iter_1", 0us, 40us).annotation("iter_2", 50us, 45us);
  builder.annotation("iterate", 96us, 1us);
  EXPECT_EQ(durations(builder.profile({.marker = "iter"})), (std::vector<Nanos>{50us, 45us}));
  EXPECT_TRUE(has(error_of([&] { (void)builder.profile({.marker = "loop"}); }),
                  "its annotations are 'iter_1', 'iter_2' and 'iterate'"));
}

TEST(Steps, WithoutMarkersTheyAreThePeriodOfTheLaunches) {
  TraceBuilder builder;
  for (int i = 0; i < 12; ++i) {
    const Nanos start = i / 3 * 500us + i % 3 * 10us;
    builder.launch(start).kernel("k" + std::to_string(i % 3), start + 2us, 5us);
  }
  const Job job = builder.job();
  EXPECT_EQ(uses(job.profile), "steady steady steady incomplete");
  EXPECT_EQ(job.ledger.step, 500us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"inferred-steps"});
}

TEST(Steps, WithoutAPeriodTheCaptureIsOne) {
  const Job job = TraceBuilder().op("aten::mm", 0us, 9us).launch(1us).kernel("k", 20us, 10us).job();
  EXPECT_EQ(job.ledger.step, 30us);
  EXPECT_FALSE(job.has_steps());
  EXPECT_EQ(codes(job.profile.warnings), Strings{"no-steps"});
}

TEST(Period, IsALoopAndNotTheLayersOfOneModel) {
  EXPECT_EQ(period_of("EababHEababHEababH"), (Period{6, 3}));
  EXPECT_EQ(period_of("bHEababHEababHEababH"), (Period{6, 3}));        // cut in mid-step
  EXPECT_EQ(period_of("EababiiHEababHEababHEababH"), (Period{6, 3}));  // state is made at first
  EXPECT_EQ(period_of("EabababababababH"), std::nullopt);
  EXPECT_EQ(period_of("Eabcabcabcabcabc"), std::nullopt);
  EXPECT_EQ(period_of("aaa"), std::nullopt);
}

TEST(Steps, AFewLaunchesOfAWholeProgramAreARepeat) {
  TraceBuilder builder;
  for (int step = 0; step < 4; ++step) {
    builder.call("cudaGraphLaunch", step * 1ms + 1us, 1us);
    for (int i = 0; i < 8; ++i) builder.kernel("k", step * 1ms + (i + 1) * 100us, 50us);
  }
  EXPECT_EQ(builder.profile().ranks[0].steps.size(), 4);
}

TEST(Steps, ALastBarrierIsNoPartOfTheRepeatButAHeadIs) {
  const auto repeats = [](int length, int after) {
    TraceBuilder builder;
    for (int i = 0; i < 4 * length + after; ++i) {
      builder.kernel(i < 4 * length ? "k" + std::to_string(i % length) : "end", (i + 1) * 10us,
                     5us);
    }
    return builder.profile().ranks[0].steps.size();
  };
  EXPECT_EQ(repeats(100, 2), 4);
  EXPECT_EQ(repeats(30, 3), 1);
}

}  // namespace
}  // namespace laptime::test
