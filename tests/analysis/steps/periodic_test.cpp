#include "laptime/analysis/steps/periodic.h"

#include <fmt/format.h>

#include <random>

#include "support/logged.h"

namespace laptime::test {
namespace {

using Periods = std::vector<std::int64_t>;

/// Steps of about 100, with what `extra` adds to each.
Periods periods_of(int steps, const std::function<double(int)>& extra, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(100, 1);
  std::vector<StepSample> samples;
  for (int step = 0; step < steps; ++step) samples.push_back({step, noise(random) + extra(step)});
  Periods periods;
  for (const StepKind& kind : name_periodic_steps(samples)) periods.push_back(kind.period.value());
  std::ranges::sort(periods);
  return periods;
}

TEST(PeriodicWork, IsFoundAtAnyPeriod) {
  for (const int period : {2, 3, 4, 10, 50}) {
    EXPECT_EQ(periods_of(200, [&](int step) { return step % period == 1 ? 30 : 0; }),
              Periods{period});
  }
}

TEST(PeriodicWork, SeveralPeriodsAreToldApart) {
  const auto nested = [](int step) {
    return (step % 5 == 0 ? 30 : 0) + (step % 50 == 0 ? 500 : 0);
  };
  EXPECT_EQ(periods_of(400, nested), (Periods{5, 50}));
  const auto crossing = [](int step) {
    return (step % 7 == 0 ? 60 : 0) + (step % 30 == 1 ? 60 : 0);
  };
  EXPECT_EQ(periods_of(400, crossing), (Periods{7, 30}));
  const auto overlapping = [](int step) {
    return (step % 10 == 0 ? 200 : 0) + (step % 25 == 0 ? 1000 : 0);
  };
  EXPECT_EQ(periods_of(300, overlapping), (Periods{10, 25}));
}

TEST(PeriodicWork, SpikesAtRandomHaveNone) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    EXPECT_EQ(periods_of(
                  300, [&](int) { return random() % 15 == 0 ? 80 : 0; }, seed),
              Periods{})
        << seed;
  }
}

std::string log_with_checkpoints(int steps, int period, double usual = 1, double saving = 3) {
  std::string log;
  for (int step = 1; step <= steps; ++step) {
    log += fmt::format("completed step: {}, seconds: {:.3f}, TFLOP/s/device: 100.0\n", step,
                       (step % period == 0 ? saving : usual) + 0.001 * (step % 3));
  }
  return log;
}

Json diff_of_logs(const std::string& a, const std::string& b) {
  const Scratch scratch;
  scratch.write("a.log", a);
  scratch.write("b.log", b);
  return scratch_json(scratch, "laptime diff a.log b.log --fail-above 5%");
}

TEST(PeriodicWork, InALogIsAKindWithItsCostForEachStep) {
  const Json report = steps_in(log_with_checkpoints(40, 4));
  const Json& kind = report["step_kinds"].at(1);
  EXPECT_EQ(kind["period"], 4);
  EXPECT_EQ(kind["steps"], 10);
  EXPECT_NEAR(kind["cost_per_step_ns"].get<double>(), 0.5e9, 1e6);
  EXPECT_EQ(report["steps"]["kinds"].at(3), "1 step in 4");
  EXPECT_NEAR(step_seconds(steps_in(log_with_checkpoints(40, 4), "--kind step")), 1, 0.002);
}

TEST(PeriodicWork, ThatOnlyBHasIsASlowdownAndNoNoise) {
  const Json report = diff_of_logs(log_with_checkpoints(12, 100), log_with_checkpoints(12, 4));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["causes"].at(0)["cause"], "step-mix");
  EXPECT_NEAR(report["like_for_like_ratio"].get<double>(), 1, 0.002);
}

TEST(PeriodicWork, WhereALogEndsInItsPeriodChangesNothing) {
  const Json report =
      diff_of_logs(log_with_checkpoints(39, 10, 1, 9), log_with_checkpoints(30, 10, 1, 9));
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["gate"]["passed"], true);
}

TEST(PeriodicWork, ThatGotSlowerFailsTheGateThoughTheMeanDidNot) {
  const Json report =
      diff_of_logs(log_with_checkpoints(40, 4, 1, 3), log_with_checkpoints(40, 4, 0.8, 3.6));
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["gate"]["passed"], false);
}

}  // namespace
}  // namespace laptime::test
