// The step without the profiler, and after changes to the graph.
#include "laptime/analysis/replay/forecast.h"

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/model/profile/profile_file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/ranks.h"
#include "support/timed_loop.h"

namespace laptime::test {
namespace {

double in_us(Nanos time) {
  return to_double(time) / 1000;
}

/// Returns the step with the profiler's cost left in, so that the right answer is plain.
double step_us(const Job& job, const Scenario& scenario) {
  return in_us(Forecaster(job).step(scenario, {.profiler = 0}));
}

Scenario with_factor(const Job& job, const std::string& operation, double factor) {
  Scenario scenario;
  for (const Line& line : job.ledger.lines) {
    if (line.key.operation == operation) scenario.lines[graph_key(line.key)] = {factor};
  }
  EXPECT_FALSE(scenario.lines.empty()) << operation;
  return scenario;
}

/// Ten times in a step, the host works for 100 µs and launches a kernel.
Job launching(Nanos kernel, bool syncs) {
  return TimedLoop()
      .steps(4,
             [&](TimedLoop& loop, int) {
               for (int i = 0; i < 10; ++i)
                 loop.host(100us - TimedLoop::kLaunch).kernel("k", kernel);
               if (syncs) loop.sync();
             })
      .trace.job();
}

TEST(Forecast, AFasterKernelGainsNothingWhereTheHostLimitsTheStep) {
  const Job job = launching(50us, false);
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 0.5)), step_us(job, {}), 1);
  EXPECT_EQ(Forecaster(job).limit({}), Limit::kHost);
}

TEST(Forecast, AFasterKernelGainsOnlyUntilTheHostLimitsTheStep) {
  const Job job = launching(400us, false);
  EXPECT_EQ(Forecaster(job).limit({}), Limit::kKernels);
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 0.5)) / step_us(job, {}), 2000.0 / 4000, 0.001);
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 0.1)) / step_us(job, {}), 1000.0 / 4000, 0.001);
}

TEST(Forecast, ADeviceThatFallsBehindSlowlySetsThePaceInTheEnd) {
  const auto body = [](TimedLoop& loop, int) {
    loop.kernel("k", 1ms).host(10ms - TimedLoop::kLaunch);
  };
  const Job job = TimedLoop().steps(2, body).trace.job();
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 11)), 11000, 2);
}

TEST(Forecast, ASyncThatHadNothingToWaitForStillHoldsTheHost) {
  const Job job = TimedLoop()
                      .steps(4, [](TimedLoop& loop,
                                   int) { loop.kernel("k", 100us).host(500us).sync().host(300us); })
                      .trace.job();
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 10)), 1000 + 300 + 7, 1);
}

TEST(Forecast, WithoutItsSyncTheHostRunsBesideTheDevice) {
  const Job job = launching(400us, true);
  EXPECT_NEAR(step_us(job, {}), 4100, 1);
  EXPECT_NEAR(step_us(job, {.without_waits = {IdleReason::kHostSync}}), 4000, 15);
}

TEST(Forecast, ASyncAtAStepsStartWaitsForTheStepBeforeThoughOnlyOneIsKept) {
  const Job job = TimedLoop()
                      .steps(4,
                             [](TimedLoop& loop, int) {
                               loop.host(1us).sync().host(900us);
                               for (int i = 0; i < 2000; ++i) loop.kernel("k", 10us);
                             })
                      .trace.job();
  ASSERT_EQ(job.cross_rank.steps.value().ranks[0].steps.size(), 1);
  EXPECT_NEAR(step_us(job, {}), 20906, 2);
}

TEST(Forecast, GraphsTakeAwayTheLaunchesButNotALoader) {
  const Job job = TimedLoop()
                      .steps(4,
                             [](TimedLoop& loop, int) {
                               loop.host(5ms, "load_batch");
                               for (int i = 0; i < 10; ++i) loop.kernel("k", 10us).host(90us);
                               loop.sync();
                             })
                      .trace.job();
  EXPECT_NEAR(step_us(job, {.uses_graphs = true}), 5000 + 100, 30);
}

TEST(Forecast, ARareStallCountsThoughNoKeptStepHasIt) {
  const Job job =
      TimedLoop()
          .steps(20, [](TimedLoop& loop,
                        int step) { loop.host(step == 5 ? 40ms : 0ms).kernel("k", 2ms).sync(); })
          .trace.job();
  EXPECT_NEAR(step_us(job, {}), in_us(job.ledger.step), 1);
  EXPECT_NEAR(step_us(job, with_factor(job, "k", 0.5)), 2000 + 1006, 5);
  EXPECT_NEAR(step_us(job, with_factor(job, "host-stall", 0)), 2006, 10);
}

TEST(Forecast, FewOperatorsEachHaveACostAndManyTakeAShareOfTheTime) {
  const auto unprofiled = [](int operators) {
    const auto body = [&](TimedLoop& loop, int) {
      loop.kernel("k", 10us).operators(operators, 8us).host(900us - operators * 8us);
    };
    return in_us(TimedLoop().steps(4, body).trace.job().predicted_unprofiled_step.value().time);
  };
  EXPECT_NEAR(unprofiled(0), 905.7 - 2.2, 0.1);
  const double steps_own = 2 * 55;  // where PyTorch's profiler marks the steps
  EXPECT_NEAR(unprofiled(10), 905.7 - 2.2 - 10 * 4.6 - steps_own, 0.1);
  EXPECT_NEAR(unprofiled(100), 905.7 * (1 - 0.41) - steps_own, 0.1);
}

TEST(Forecast, AMeasuredStepReplacesTheEstimate) {
  Job job = TimedLoop()
                .steps(4, [](TimedLoop& loop, int) { loop.operators(100, 8us).kernel("k", 300us); })
                .trace.job();
  job.unprofiled_step = 400us;
  EXPECT_NEAR(in_us(Forecaster(job).step({})), 400, 1);
  // It was the host's time that had been overstated, so the kernel keeps its own.
  EXPECT_NEAR(in_us(Forecaster(job).step({.uses_graphs = true})), 300, 5);
}

TEST(Forecast, WithoutTheHostsCallsTheGapsStay) {
  TraceBuilder trace;
  for (int i = 0; i < 4; ++i) {
    trace.step(i * 1ms, 1ms)
        .kernel("a", i * 1ms + 100us, 300us)
        .kernel("b", i * 1ms + 500us, 200us);
  }
  const Job job = trace.job();
  EXPECT_NEAR(step_us(job, {}), 1000, 1);
  EXPECT_NEAR(step_us(job, with_factor(job, "a", 0.5)), 850, 1);
}

TEST(Forecast, RanksWaitForTheSlowest) {
  const Job job = job_of(data_parallel(2, 4, [](int rank, int) { return rank == 1 ? 6ms : 2ms; }));
  const Scenario without_host{.uses_graphs = true};
  EXPECT_NEAR(in_us(Forecaster(job).step(without_host, {.host = 0})), 7000, 50);
  Scenario alone = without_host;
  alone.waiting = Waiting::kForTransfer;
  EXPECT_NEAR(in_us(Forecaster(job).step(alone, {.host = 0})), 5000, 50);
}

TEST(Forecast, ACollectiveComesAfterTheKernelBeforeItThoughThatHadEnded) {
  TimedLoop loop;
  for (int i = 0; i < 4; ++i) {
    loop.trace.step(i * 1ms, 1ms).stream(7).launch(i * 1ms).kernel("k", i * 1ms + 1us, 100us);
    collective(loop.trace.stream(9), {}, i * 1ms + 500us, {i * 1ms + 501us, i * 1ms + 701us});
    loop.trace.call("cudaDeviceSynchronize", i * 1ms + 990us, 1us);
  }
  const Job job = loop.trace.job();
  EXPECT_NEAR(in_us(Forecaster(job).step({}, {.host = 0})), 300, 3);
}

TEST(Forecast, ASavedProfileGivesTheSameAndAnOlderOneSaysWhyNot) {
  const Job job = read_job(source_path("examples/dit-bf16.json.gz"));
  const Job saved = make_job("saved", deserialise(serialise(job.profile)));
  EXPECT_EQ(saved.predicted_unprofiled_step.value().time,
            job.predicted_unprofiled_step.value().time);
  const Job old = read_job(source_path("tests/data/profile-v6.laptime.gz"));
  EXPECT_FALSE(old.predicted_unprofiled_step);
  EXPECT_TRUE(has(why_no_replay(old).value(), "use the trace"));
}

TEST(Forecast, AProfiledGraphLaunchIsMostlyTheProfilers) {
  TraceBuilder trace;
  for (int i = 0; i < 4; ++i) {
    trace.step(i * 2ms, 2ms).call("cudaGraphLaunch", i * 2ms, 1ms).kernel("k", i * 2ms + 1ms, 1ms);
    trace.call("cudaStreamSynchronize", i * 2ms + 1ms, 1ms);
  }
  EXPECT_NEAR(in_us(trace.job().predicted_unprofiled_step.value().time), 1012, 1);
}

TEST(Forecast, RecordedRunsThatTheHostLimitsAreNearTheirOwnTimes) {
  for (const std::string name : {"base", "checkpointing", "blocking", "loader"}) {
    const std::string stem =
        source_path("benchmarks/causes/recorded/finetune/" + name + ".noshapes");
    const Job job = read_job(stem + ".json.zst");
    const double timed = at(parse_json(read_text_file(stem + ".time")), "mean_ms").number().value();
    const Estimate step = job.predicted_unprofiled_step.value();
    EXPECT_GT(in_us(job.ledger.step) / 1000, 1.35 * timed) << name;
    EXPECT_NEAR(in_us(step.time) / 1000, timed, 0.1 * timed) << name;
    EXPECT_LT(in_us(step.low) / 1000, timed) << name;
    EXPECT_GT(in_us(step.high) / 1000, timed) << name;
  }
}

}  // namespace
}  // namespace laptime::test
