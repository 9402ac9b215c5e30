// Verdicts on loops whose host, slowed by the profiler, sets the pace.
#include "laptime/explain/diff.h"
#include "support/checks.h"
#include "support/eager_loop.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

/// A step that its host limits.
Job paced(Nanos host_cost, Nanos kernel, Nanos python = 0ns) {
  return EagerLoop::run([&](EagerLoop& loop, int /*step*/) {
    loop.host_cost = host_cost;
    for (int i = 0; i < 100; ++i) loop.pause(python).launch_small(1, kernel);
  });
}

TEST(ProfiledHost, ItsSpeedAloneIsNoChangeOfTheProgram) {
  const Job a = paced(50us, 10us);
  const Job near = paced(57us, 10us);
  const Job far = paced(100us, 10us);
  EXPECT_EQ(diff(a, near).judgement.verdict, Verdict::kSame);
  EXPECT_EQ(diff(a, near).causes.size(), 1);
  EXPECT_EQ(diff(a, far).judgement.verdict, Verdict::kUnsure);
  EXPECT_TRUE(has(diff(a, far).causes.at(0).summary, "it takes 2x as long"));
  EXPECT_EQ(judge(a, paced(50us, 10us, 10us)).verdict, Verdict::kSlower);
}

TEST(ProfiledHost, WithoutOperatorsToMeasureItByASmallChangeInGapsIsUnsure) {
  const auto launches_every = [](Nanos interval) {
    TraceBuilder trace;
    for (int i = 0; i < 400; ++i) {
      if (i % 100 == 0) trace.step(i * interval, 100 * interval);
      trace.launch(i * interval).kernel("k", i * interval + 5us, 30us);
    }
    return trace.job();
  };
  EXPECT_EQ(judge(launches_every(50us), launches_every(54us)).verdict, Verdict::kUnsure);
  EXPECT_EQ(judge(launches_every(50us), launches_every(60us)).verdict, Verdict::kSlower);
}

TEST(ProfiledHost, AFasterOneDoesNotHideMoreToDo) {
  const Job a = paced(100us, 10us);
  const Job b = EagerLoop::run([](EagerLoop& loop, int /*step*/) {
    loop.host_cost = 50us;
    loop.launch_small(150, 5us);
  });
  EXPECT_EQ(judge(a, b).verdict, Verdict::kUnsure);
  EXPECT_FALSE(pair_of(a, b, 0.05).gate->passed());
}

TEST(ProfiledHost, ItsSpeedDoesNotExcuseAStepThatTheDeviceLimits) {
  const Job a = EagerLoop::run([](EagerLoop& loop, int /*step*/) {
    loop.host_cost = 50us;
    loop.launch_small(110, 10us);
  });
  EXPECT_EQ(judge(a, paced(100us, 101us)).verdict, Verdict::kSlower);
}

TEST(ProfiledHost, ItsCostDoesNotMakeSlowerKernelsInFewerLaunchesFaster) {
  const auto run = [](int launches, Nanos kernel) {
    return EagerLoop::run([=](EagerLoop& loop, int /*step*/) {
      loop.host_cost = 50us;
      loop.launch_small(launches, kernel);
    });
  };
  const Job a = run(120, 20us);
  const Job b = run(100, 45us);
  EXPECT_EQ(judge(a, b).verdict, Verdict::kUnsure);
  EXPECT_EQ(judge(b, a).verdict, Verdict::kUnsure);
  EXPECT_TRUE(has(pair_of(a, b, 0.05).gate->reason(), "more work"));
  // This host would be the limit even without the profiler.
  EXPECT_EQ(judge(run(300, 8us), b).verdict, Verdict::kFaster);
}

TEST(ProfiledHost, SlowerKernelsThatItHidesAreNotTheSame) {
  const Job a = paced(50us, 20us);
  const Job b = paced(50us, 40us);
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kUnsure);
  EXPECT_EQ(result.causes.at(0).time, 2ms);
  EXPECT_FALSE(pair_of(a, b, 0.05).gate->passed());
  // Without the profiler, this host would still limit the step.
  EXPECT_EQ(judge(paced(50us, 5us), paced(50us, 10us)).verdict, Verdict::kSame);
}

}  // namespace
}  // namespace laptime::test
