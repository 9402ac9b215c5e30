// Other layouts, and the model of their collectives.
#include "laptime/analysis/predict/prediction.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/timed_loop.h"

namespace laptime::test {
namespace {

const DeviceTable kBuiltIn;

/// Two layers on a batch of 8 sequences of 4,096 tokens, with 32 heads of 128.
Job transformer(bool trains, Nanos each_gemm = 1400us) {
  const std::string heads = inputs({{8, 32, 4096, 128}, {8, 32, 4096, 128}, {8, 32, 4096, 128}},
                                   "c10::BFloat16", {"0.", "False", "False", ""});
  const std::string product = inputs({{32768, 4096}, {4096, 4096}});
  Job job =
      TimedLoop()
          .steps(4,
                 [&](TimedLoop& loop, int) {
                   for (int layer = 0; layer < 2; ++layer) {
                     loop.op("aten::_scaled_dot_product_flash_attention", heads, "flash_fwd", 4ms);
                     loop.op("aten::mm", product, "gemm", each_gemm);
                   }
                   if (trains)
                     loop.op("aten::bmm", inputs({{8, 4096, 4096}, {8, 4096, 4096}}), "gemm", 8ms);
                   loop.sync();
                 })
          .trace.job();
  const auto set_phase = [](LineKey& key) {
    if (key.operation == "bmm") key.phase = Phase::kBackward;
  };
  for (Line& line : job.ledger.lines) set_phase(line.key);
  for (LineKey& key : job.profile.ranks[0].step_graph.lines) set_phase(key);
  return job;
}

Prediction in_layout(const Job& job, const std::string& layout, Changes changes = {},
                     const DeviceTable& devices = kBuiltIn) {
  changes.layout = parse_layout(layout);
  return Predictor(job, devices).predict(changes);
}

double time_in_us(const Prediction& prediction, Category category) {
  Nanos time{};
  for (const PredictedLine& line : prediction.lines) {
    if (line.key.category == category) time += line.then;
  }
  return to_double(time) / 1000;
}

TEST(Layout, DegreesAreReadAsPeopleTypeThem) {
  for (const char* text : {"dp=4,tp=2", "TP=2, DP=4", "tp2_dp4", "tensor:2 x data:4", "tp2dp4"}) {
    EXPECT_EQ(parse_layout(text).text(), "tp=2,dp=4") << text;
  }
  EXPECT_EQ(parse_layout("u4_r2").text(), "ulysses=4,ring=2");
  EXPECT_TRUE(has(error_of([] { parse_layout("pp=2"); }), "'pp' cannot be predicted"));
  EXPECT_TRUE(has(error_of([] { parse_layout("tp=2,tp=4"); }), "twice"));
  EXPECT_TRUE(has(error_of([] { parse_layout("tp=0"); }), "from 1 to"));
  EXPECT_TRUE(has(error_of([] { parse_layout("tp=99999,dp=99999"); }), "from 1 to"));
  EXPECT_TRUE(has(error_of([] { parse_layout("tp=2.5"); }), "neither degrees"));
}

TEST(Layout, ReplicasThatDoNotTrainExchangeNothing) {
  const Prediction four = in_layout(transformer(false), "dp=4");
  EXPECT_NEAR(time_in_us(four, Category::kAttention), 8000.0 / 4, 30);
  EXPECT_EQ(time_in_us(four, Category::kComm), 0);
}

TEST(Layout, TensorParallelismSumsTheActivationsTwiceInEachLayer) {
  const double bytes = 8.0 * 4096 * 4096 * 2;
  const double each_us = 8 + 1.5 * 4 + 2 * 0.75 * bytes / (0.75 * 450e3);
  const Prediction four = in_layout(transformer(false), "tp=4");
  EXPECT_NEAR(time_in_us(four, Category::kComm), 2 * 2 * each_us, 5);
  EXPECT_NEAR(time_in_us(four, Category::kGemm), 2800.0 / 4, 10);
}

TEST(Layout, UlyssesExchangesFourTensorsAndARingHidesItsTwo) {
  const double each_us = 8 + 1.5 * 4 + 0.75 * (8.0 * 1024 * 4096 * 2) / (0.75 * 450e3);
  const Job job = transformer(false);
  EXPECT_NEAR(time_in_us(in_layout(job, "ulysses=4"), Category::kComm), 2 * 4 * each_us, 5);
  // Each of three sends takes 410 µs, beside a block of about 330.
  EXPECT_LT(time_in_us(in_layout(job, "ring=4"), Category::kComm), 2 * 3 * 410 / 2);
}

TEST(Layout, BenchCalibratesTheLinks) {
  const DeviceTable slow(R"({"laptime_bench": 1, "ceilings":
      {"device": "NVIDIA H100 80GB HBM3", "busbw_gbps": {"all-reduce": 10}}})");
  const Job job = transformer(false);
  const Prediction two = in_layout(job, "tp=2", {}, slow);
  EXPECT_NEAR(time_in_us(two, Category::kComm), 4 * (11 + 8.0 * 4096 * 4096 * 2 / 10e3), 5);
  EXPECT_EQ(two.limit, Limit::kCommunication);
  EXPECT_GT(two.step.low, Predictor(job, slow).now().high);
}

TEST(Layout, ASlowNetworkMakesSixteenGpusLoseToEight) {
  const Job job = transformer(true);
  const auto best = [&](int gpus, double gbps) {
    return Predictor(job, kBuiltIn)
        .rank_layouts({.batch = 2, .cluster = {.network_gbps = gbps}}, gpus)
        .at(0)
        .step.time;
  };
  EXPECT_LT(best(16, 340), best(8, 340));
  EXPECT_GT(best(16, 3), best(8, 3));
}

TEST(Layout, OnlyWhatTheModelDividesIntoIsRanked) {
  const Job job = transformer(true);
  const std::vector<Prediction> ranked = Predictor(job, kBuiltIn).rank_layouts({}, 12);
  EXPECT_TRUE(
      std::ranges::is_sorted(ranked, {}, [](const Prediction& one) { return one.step.time; }));
  for (const Prediction& one : ranked) EXPECT_EQ(one.layout.value()[ParallelAxis::kRing] % 3, 0);
  EXPECT_TRUE(has(error_of([&] { in_layout(job, "tp=3"); }), "32 heads cannot be divided among 3"));
  EXPECT_TRUE(has(error_of([&] { in_layout(job, "dp=16"); }), "batch of 8 cannot be divided"));
}

TEST(Layout, ATracedLayoutIsItsOwnPredictionAndSetsTheLinksSpeed) {
  const Job job = read_job(source_path("examples/ulysses.tar.zst/u2_r2"));
  EXPECT_EQ(traced_layout(job).layout.text(), "ulysses=2,ring=2");
  const Nanos now = Predictor(job, kBuiltIn).now().time;
  EXPECT_EQ(in_layout(job, "ulysses=2,ring=2").step.time, now);
  // Its ranks talk over sockets, so no other layout of four is as quick as one device.
  EXPECT_GT(in_layout(job, "tp=4").step.time, 3 * in_layout(job, "dp=1").step.time);
  EXPECT_EQ(time_in_us(in_layout(job, "dp=1"), Category::kComm), 0);
}

TEST(Layout, LinksThatAreFarFromTheModelGiveAnIntervalThatHoldsTheRecordedRun) {
  const Job two = read_job(source_path("examples/ulysses.tar.zst/u2_r1"));
  const Job four = read_job(source_path("examples/ulysses.tar.zst/u4_r1"));
  EXPECT_GT(in_layout(two, "ulysses=4").step.high, four.ledger.step);
  EXPECT_LT(in_layout(four, "ulysses=2").step.low, two.ledger.step);
}

TEST(Layout, CollectivesInAGraphCostTheHostNothing) {
  const auto step = [](const std::string& name) {
    const Job job = read_job(source_path("tests/data/jax/" + name + ".xplane.pb.zst"));
    return to_double(in_layout(job, "dp=2").step.time);
  };
  EXPECT_NEAR(step("gpt") / step("gpt-no-graphs"), 1, 0.1);
}

TEST(Layout, APipelineIsRefusedButTakesOtherChanges) {
  const Job job = read_job(source_path("tests/data/ranks/pipeline.tar.xz"));
  EXPECT_TRUE(has(error_of([&] { in_layout(job, "dp=4"); }), "pipeline groups of 4, which cannot"));
  EXPECT_TRUE(
      has(Predictor(job, kBuiltIn).predict({.batch = 2}).assumptions.at(1), "as long as they did"));
}

}  // namespace
}  // namespace laptime::test
