// Changes of kernels, sizes, types and devices.
#include "laptime/analysis/predict/prediction.h"

#include "support/checks.h"
#include "support/files.h"
#include "support/timed_loop.h"

namespace laptime::test {
namespace {

Prediction predicted(const Job& job, const Changes& changes, const DeviceTable& devices = {}) {
  Prediction prediction = Predictor(job, devices).predict(changes);
  Nanos total{};
  for (const PredictedLine& line : prediction.lines) total += line.then;
  EXPECT_EQ(total, prediction.step.time);
  EXPECT_LE(prediction.step.low, prediction.step.time);
  EXPECT_GE(prediction.step.high, prediction.step.time);
  return prediction;
}

/// Returns what becomes of the time of one operation.
double ratio_of(const Prediction& prediction, const std::string& operation) {
  Nanos now{};
  Nanos then{};
  for (const PredictedLine& line : prediction.lines) {
    if (line.key.operation != operation) continue;
    now += line.now;
    then += line.then;
  }
  return share(then, now).value();
}

/// A large GEMM, one of a few tokens, an addition at full bandwidth, and an optimizer.
Job mixed_bounds(const std::string& type = "c10::BFloat16") {
  const auto body = [&](TimedLoop& loop, int) {
    loop.op("aten::mm", inputs({{8192, 8192}, {8192, 8192}}, type), "gemm", 1400us)
        .op("aten::addmm", inputs({{32768}, {8, 8192}, {8192, 32768}}, type), "gemm", 180us)
        .op("aten::add", inputs({{8, 8192, 8192}, {8, 8192, 8192}}, type), "add_kernel", 1056us)
        .op("aten::_fused_adamw_", "", "fused_adam", 1ms)
        .sync();
  };
  return TimedLoop().steps(4, body).trace.job();
}

Job recorded_pair(const std::string& name) {
  return read_job(source_path("tests/data/pairs/" + name + ".json.gz"));
}

void expect_near(const Estimate& step, const Job& outcome, double tolerance) {
  const double real = to_double(outcome.predicted_unprofiled_step.value().time);
  EXPECT_NEAR(to_double(step.time), real, tolerance * real);
}

TEST(Predict, AnH200SpeedsUpOnlyWhatMemoryBounds) {
  const Prediction there = predicted(mixed_bounds(), {.device = "H200"});
  EXPECT_NEAR(ratio_of(there, "mm"), 1, 0.01);
  EXPECT_NEAR(ratio_of(there, "addmm"), 3350.0 / 4800, 0.02);
  EXPECT_NEAR(ratio_of(there, "add"), 3350.0 / 4800, 0.01);
  EXPECT_EQ(there.device, "H200 SXM");
}

TEST(Predict, TheSameDeviceChangesNothing) {
  const Job job = mixed_bounds();
  EXPECT_EQ(predicted(job, {.device = "h100 sxm"}).step.time, predicted(job, {}).step.time);
}

TEST(Predict, WhatBenchMeasuredOnTheTargetComesBeforeItsPeaks) {
  const DeviceTable measured(R"({"laptime_bench": 1, "ceilings":
      {"device": "NVIDIA H200", "memory_gbps": 6097, "tflops": {"bf16": 395.76}}})");
  const Prediction there = predicted(mixed_bounds(), {.device = "H200"}, measured);
  EXPECT_NEAR(ratio_of(there, "mm"), 2, 0.02);
  EXPECT_NEAR(ratio_of(there, "add"), 0.5, 0.01);
  EXPECT_TRUE(has(there.assumptions.at(0), "`laptime bench` measured"));
}

TEST(Predict, AnotherArchitectureHasAWiderInterval) {
  const Job job = mixed_bounds();
  const auto width = [&](const std::string& device) {
    const Estimate step = predicted(job, {.device = device}).step;
    return share(step.high - step.low, step.time).value();
  };
  EXPECT_GT(width("MI300X"), 3 * width("H200"));
}

TEST(Predict, ALargerBatchLeavesTheWorkOnWeights) {
  const Prediction doubled = predicted(mixed_bounds(), {.batch = 2});
  EXPECT_NEAR(ratio_of(doubled, "mm"), 2, 0.01);
  EXPECT_NEAR(ratio_of(doubled, "add"), 2, 0.01);
  EXPECT_NEAR(ratio_of(doubled, "addmm"), 1, 0.01);
  EXPECT_NEAR(ratio_of(doubled, "fused_adamw"), 1, 0.001);
}

TEST(Predict, ASpeedUpFindsCategoriesOperatorsAndKernels) {
  const Job job = mixed_bounds();
  for (const char* name : {"GEMM", "mm", "aten::mm"}) {
    EXPECT_NEAR(ratio_of(predicted(job, {.speed_ups = {{name, 2}}}), "mm"), 0.5, 0.001) << name;
  }
  EXPECT_NEAR(ratio_of(predicted(job, {.speed_ups = {{"mm", 2}}}), "addmm"), 1, 0.001);
  EXPECT_NEAR(ratio_of(predicted(job, {.speed_ups = {{"add_ker", 4}}}), "add"), 0.25, 0.001);
  EXPECT_TRUE(has(error_of([&] {
                    predicted(job, {.speed_ups = {{"conv", 2}}});
                  }),
                  "has nothing called 'conv'"));
}

TEST(Predict, ASpeedUpOfAnAnnotationTakesInTheHost) {
  const auto body = [](TimedLoop& loop, int) {
    loop.host(8ms, "load_batch").kernel("k", 2ms).sync();
  };
  const Job job = TimedLoop().steps(4, body).trace.job();
  const Prediction quicker = predicted(job, {.speed_ups = {{"load_batch", 4}}});
  EXPECT_NEAR(to_double(quicker.step.time), 4e6, 1e4);
}

TEST(Predict, ASpeedUpOfAPhaseTakesInAllItsLines) {
  const Prediction quicker = predicted(recorded_pair("resnet"), {.speed_ups = {{"forward", 2}}});
  EXPECT_NEAR(ratio_of(quicker, "convolution"), 0.5, 0.01);
  EXPECT_NEAR(ratio_of(quicker, "convolution_backward"), 1, 0.01);
}

TEST(Predict, AnotherTypeDoesNotMendASlowKernel) {
  const auto body = [](TimedLoop& loop, int) {
    loop.op("aten::mm", inputs({{8192, 8192}, {8192, 8192}}), "gemm", 60ms).sync();
  };
  EXPECT_GT(ratio_of(predicted(TimedLoop().steps(4, body).trace.job(), {.dtype = "fp32"}), "mm"),
            1);
}

TEST(Predict, RecordedChangesComeOutAsTheyDid) {
  const Job fp32 = read_job(source_path("examples/dit-fp32-ffn.json.gz"));
  expect_near(predicted(fp32, {.dtype = "bf16"}).step,
              read_job(source_path("examples/dit-bf16.json.gz")), 0.1);

  const Prediction in_graphs = predicted(recorded_pair("mlp-eager"), {.graphs = true});
  expect_near(in_graphs.step, recorded_pair("mlp-graph"), 0.3);
  EXPECT_EQ(in_graphs.limit, Limit::kKernels);
}

TEST(Predict, WhatTheTraceCannotSupportIsRefusedWithWhatToRecord) {
  const auto refusal = [](const Job& job, const Changes& changes) {
    return error_of([&] { predicted(job, changes); });
  };
  const auto bare = [](TimedLoop& loop, int) { loop.kernel("nvjet_tst_gemm", 1ms).sync(); };
  const Job without_shapes = TimedLoop().steps(4, bare).trace.job();
  for (const Changes& changes :
       {Changes{.dtype = "fp8"}, {.batch = 2}, {.device = "H200"}, {.layout = Layout{}}}) {
    EXPECT_TRUE(has(refusal(without_shapes, changes), "record_shapes=True"));
  }
  EXPECT_TRUE(has(refusal(TimedLoop("X9").steps(4, bare).trace.job(), {.device = "H200"}),
                  "'X9'; give them with --device-spec"));
  EXPECT_TRUE(
      has(refusal(mixed_bounds(), {.device = "A100"}), "full name: A100 40 GB, A100 SXM 80 GB"));
  EXPECT_TRUE(has(refusal(mixed_bounds(), {.device = "TPU v6e"}), "a device of the same kind"));
  EXPECT_TRUE(has(refusal(mixed_bounds(), {.dtype = "bf16"}), "would change nothing"));
  EXPECT_TRUE(has(refusal(mixed_bounds(), {.dtype = "fp8", .device = "A100 40 GB"}),
                  "no known peak in fp8"));
  EXPECT_TRUE(has(refusal(TraceBuilder().op("aten::mm", 0us, 1ms).job(), {}), "no device work"));
  EXPECT_TRUE(has(refusal(TraceBuilder().kernel("k", 0us, 1ms).job(), {.graphs = true}),
                  "the CPU's activity"));
}

TEST(Predict, MemoryWhoseUseIsUnknownGivesNoPeak) {
  const Job job = read_job(source_path("tests/data/jax/gpt-batch-16.xplane.pb.zst"));
  EXPECT_TRUE(predicted(job, {}).peak_bytes);
  EXPECT_FALSE(predicted(job, {.batch = 0.5}).peak_bytes);
}

TEST(Predict, OnlyActivationsGrowWithTheBatch) {
  constexpr std::int64_t kGiB = 1 << 30;
  Job job = mixed_bounds();
  EXPECT_FALSE(predicted(job, {.batch = 2}).peak_bytes);
  job.profile.ranks[0].memory = {{.peak_allocated = 50 * kGiB,
                                  .holders = {{.phase = Phase::kForward, .bytes = 30 * kGiB}},
                                  .over_time = {{.allocated = 20 * kGiB}}}};
  const Prediction doubled = predicted(job, {.batch = 2});
  EXPECT_EQ(doubled.peak_bytes, 80.0 * kGiB);
  EXPECT_EQ(doubled.fits, false);
  EXPECT_EQ(predicted(job, {.batch = 2, .device = "H200"}).fits, true);
}

}  // namespace
}  // namespace laptime::test
