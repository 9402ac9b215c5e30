// What a series of step times says, alone and against another.
#include <fmt/format.h>

#include <random>

#include "laptime/analysis/steps/trends.h"
#include "laptime/base/io/tfrecord.h"
#include "laptime/commands/export/event_file.h"
#include "support/logged.h"
#include "support/xspace.h"

namespace laptime::test {
namespace {

std::string log_with(const std::vector<double>& seconds, double tflops_per_step = 100) {
  std::string log;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    log += fmt::format("completed step: {}, seconds: {:.3f}, TFLOP/s/device: {:.3f}, loss: 1\n", i,
                       seconds[i], tflops_per_step / seconds[i]);
  }
  return log;
}

/// With 1% of noise.
std::vector<StepSample> noisy_samples(unsigned seed, int count, auto&& time_at) {
  std::mt19937 random(seed);
  std::normal_distribution noise(1.0, 0.01);
  std::vector<StepSample> samples;
  samples.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) samples.push_back({i, 1e9 * time_at(i) * noise(random)});
  return samples;
}

TEST(StepStatistics, AStepTooShortToBeTrueEndsNoWarmUp) {
  EXPECT_EQ(steps_in(log_with({74, 0.3, 106, 50, 50}))["steps"]["warmup"], 3);
  EXPECT_EQ(steps_in(log_with({45, 0.3, 5.6, 5.4, 5.5}))["steps"]["warmup"], 2);
  EXPECT_EQ(steps_in(log_with({1, 4, 4, 1, 4, 4, 1, 4}))["steps"]["warmup"], 0);
  EXPECT_EQ(steps_in(log_with({0.3, 20, 0.01, 1, 1, 1}))["steps"]["warmup"], 3);
}

TEST(StepStatistics, ALongSlowStartIsDriftAndNotWarmUp) {
  std::vector<double> seconds(200, 1);
  std::fill_n(seconds.begin(), 90, 1.5);
  seconds[0] = 60;
  const Json run = steps_in(log_with(seconds));
  EXPECT_EQ(run["steps"]["warmup"], 1);
  EXPECT_EQ(run["drift"]["since_step"], 90);
}

TEST(StepStatistics, SkipOverridesTheEstimateButLeavesAStep) {
  EXPECT_EQ(steps_in(log_with({9, 3, 3}), "--skip 0")["steps"]["step_ns"], 5'000'000'000);
  const Json all = steps_in(log_with({9, 3, 2}), "--skip 7");
  EXPECT_EQ(all["steps"]["step_ns"], 2'000'000'000);
  EXPECT_EQ(codes_in(all), Strings{"skip-too-large"});
}

TEST(StepStatistics, SpikesStayInTheMeanAndHaveAPeriod) {
  std::vector<double> seconds(40, 1);
  for (const std::size_t step : {9U, 19U, 29U, 39U}) seconds[step] = 6;
  const Json run = steps_in(log_with(seconds));
  EXPECT_EQ(run["steps"]["step_ns"], 1'500'000'000);
  EXPECT_EQ(run["median_ns"], 1'000'000'000);
  EXPECT_EQ(run["spikes"].size(), 4);
  EXPECT_EQ(run["spikes"][0]["excess_ns"], 5'000'000'000);
  EXPECT_EQ(run["spike_period"], 10);
  EXPECT_EQ(run["drift"], nullptr);
  EXPECT_NEAR(run["tflops"], 100 / 1.5, 0.001);  // and not the mean of the rates
}

TEST(StepStatistics, NoiseIsNeitherSpikeNorDrift) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const auto samples = noisy_samples(seed, 9 + static_cast<int>(seed), [](int) { return 1; });
    EXPECT_TRUE(find_spikes(samples).empty()) << seed;
    EXPECT_FALSE(find_drift(samples, {})) << seed;
  }
}

TEST(StepStatistics, ASlopeIsToldFromASuddenChange) {
  const auto slope = find_drift(noisy_samples(1, 100, [](int i) { return 1 + i / 500.0; }), {});
  EXPECT_NEAR(*share(slope->late, slope->early), 1.18 / 1.02, 0.02);
  EXPECT_EQ(slope->since, std::nullopt);
  const auto samples = noisy_samples(1, 100, [](int i) { return i < 70 ? 1 : 2; });
  EXPECT_TRUE(find_spikes(samples).empty());
  EXPECT_EQ(find_drift(samples, {})->since, 70);
}

TEST(StepStatistics, ADiffJudgesGatesAndTellsMoreWorkFromSlowerWork) {
  const Scratch scratch;
  scratch.write("a", log_with({50, 2, 2, 2}));
  scratch.write("same", log_with({90, 2.02, 2.02, 2.02}));
  scratch.write("larger", log_with({50, 5, 5, 5}, 200));
  EXPECT_EQ(scratch_json(scratch, "laptime diff a same")["verdict"], "same");
  const Json change = scratch_json(scratch, "laptime diff a larger");
  EXPECT_EQ(change["delta_ns"], 3'000'000'000);
  EXPECT_EQ(change["causes"][0]["cause"], "workload");
  EXPECT_EQ(change["causes"][0]["delta_ns"], 2'000'000'000);
  EXPECT_EQ(change["causes"][1]["claims"][0]["ns"], 1'000'000'000);
  EXPECT_EQ(change["comparability"][0]["field"], "work");
  EXPECT_EQ(scratch.run("laptime diff a larger --fail-above 5%").status, 1);
  EXPECT_EQ(scratch.run("laptime diff a same --fail-above 5%").status, 0);
}

TEST(StepStatistics, TimesThatAreRoundedAwayAreNotTheSame) {
  const Scratch scratch;
  scratch.write("a", log_with({0.0016, 0.0016, 0.0016}));
  scratch.write("b", log_with({0.0024, 0.0024, 0.0024}));
  const Json change = scratch_json(scratch, "laptime diff a b");
  EXPECT_EQ(change["verdict"], "unsure");
  EXPECT_EQ(codes_in(change), (Strings{"rounded-times", "rounded-times"}));
}

TEST(StepStatistics, AComparisonKnowsScaling) {
  const Scratch scratch;
  scratch.write("4.log", "Num_devices: 4\n" + log_with({4, 4, 4}, 100));
  scratch.write("8.log", "Num_devices: 8\n" + log_with({2.5, 2.5, 2.5}, 50));
  const Json both = scratch_json(scratch, "laptime compare 4.log 8.log");
  EXPECT_EQ(both["rows"][1]["speedup"], 1.6);
  EXPECT_EQ(both["rows"][1]["work_ratio"], 1);
  EXPECT_EQ(both["rows"][1]["scaling_efficiency"], 0.8);
  EXPECT_EQ(both["rows"][1]["device_seconds"], 20);
  EXPECT_TRUE(
      scratch.run("laptime compare 4.log 8.log").out.starts_with("8.log is fastest: 2.50 s"));
}

TEST(StepStatistics, ATraceStandsBesideALog) {
  const Scratch scratch;
  const std::string trace = shell_path(source_path("examples/dit-bf16.json.gz"));
  scratch.write("log", log_with({0.1, 0.1}));
  const Json change = scratch_json(scratch, "laptime diff log " + trace);
  EXPECT_EQ(change["b"]["step_ns"],
            scratch_json(scratch, "laptime analyze " + trace)["steps"]["step_ns"]);
  EXPECT_TRUE(has(change["comparability"][0]["message"], "the profiler slows"));
}

std::string event_file() {
  std::string file = event_file_header(0);
  for (int repeat = 0; repeat < 2; ++repeat) {
    int step = 0;
    for (const double seconds : {142.395, 137.207, 36.014, 36.016}) {
      file += scalars_event(0, step++,
                            {{"perf/step_time_seconds", seconds},
                             {"perf/per_device_tflops_per_sec", 4893.2719 / seconds}});
    }
  }
  return file;
}

TEST(EventFiles, GiveTheStepsOfTheLogThoughEachIsWrittenTwice) {
  const Json run = steps_in(event_file());
  EXPECT_EQ(run["steps"]["durations_ns"].size(), 4);
  EXPECT_EQ(run["steps"]["step_ns"], 36'015'000'000);
  EXPECT_NEAR(run["tflops"], 135.87, 0.005);
  EXPECT_EQ(codes_in(run), Strings{});
}

TEST(EventFiles, AScalarMayBeATensor) {
  const std::string two_and_a_half("\0\0\x20\x40", 4);
  for (const std::string& content :
       {proto(4, two_and_a_half), proto(5, two_and_a_half), '\x2d' + two_and_a_half}) {
    const std::string value = proto(1, "mine") + proto(8, proto(1, 1) + content);
    EXPECT_EQ(steps_in(to_tfrecord(proto(5, proto(1, value))), "--tag mine")["steps"]["step_ns"],
              2'500'000'000);
  }
}

TEST(EventFiles, DamageCostsOnlyItsRecord) {
  std::string file = event_file();
  EXPECT_EQ(codes_in(steps_in(file.substr(0, file.size() - 9))), Strings{"truncated"});
  file[file.size() - 9] ^= 1;
  const Json run = steps_in(file);
  EXPECT_EQ(codes_in(run), Strings{"corrupt-data"});
  EXPECT_EQ(run["steps"]["step_ns"], 36'015'000'000);
}

}  // namespace
}  // namespace laptime::test
