#include "support/checks.h"

namespace laptime::test {
namespace {

TEST(Timeline, ComputeHidesCommAndBothHideCopies) {
  TraceBuilder builder;
  builder.kernel("gemm", 0us, 10us).stream(2).kernel("ncclAllReduce", 6us, 8us);
  builder.stream(3).copy("Memcpy DtoD", 8us, 9us, 64).memset(20us, 1us);
  EXPECT_EQ(builder.profile().ranks[0].devices[0].timeline, (Timeline{21us, 11us, 4us, 3us, 3us}));
  const Job job = builder.job();
  EXPECT_EQ(line_of(job, "all_reduce").time, 4us);
  EXPECT_EQ(line_of(job, "all_reduce").busy, 8us);
  EXPECT_EQ(time_of(job, "memcpy_d2d"), 3us);
}

TEST(Ledger, ConcurrentWorkSharesTheTimeAndStillAddsUp) {
  TraceBuilder builder;
  builder.kernel("a", 0ns, 10ns).stream(2).kernel("b", 0ns, 10ns).stream(3).kernel("c", 0ns, 16ns);
  const Job job = builder.job();
  EXPECT_EQ(time_of(job, "a"), 4ns);
  EXPECT_EQ(time_of(job, "b"), 3ns);
  EXPECT_EQ(time_of(job, "c"), 9ns);
}

TEST(Ledger, AJobIsTheMeanOverItsDevices) {
  TraceBuilder builder;
  builder.step(0us, 100us).launch(1us).kernel("k", 10us, 10us);
  builder.device(1).launch(3us).kernel("k", 10us, 30us);
  EXPECT_EQ(time_of(builder.job(), "k"), 20us);
  EXPECT_EQ(builder.job().ledger.step, 100us);
}

TEST(Ledger, AKernelBelongsToItsInnermostOperator) {
  TraceBuilder builder;
  builder.op("aten::linear", 0us, 20us)
      .op("aten::addmm", 2us, 10us, inputs({{32}, {8, 16}, {16, 32}}));
  builder.launch(3us).kernel("first", 10us, 5us).launch(6us).kernel("second", 15us, 2us);
  const Line line = line_of(builder.job(), "addmm");
  EXPECT_EQ(line_id(line.key), "forward||gemm|addmm|1x8x32x16|bf16");
  EXPECT_EQ(line.calls, 1);
  ASSERT_EQ(line.kernels.size(), 2);
  EXPECT_EQ(line.kernels[0], (Part{{5us, 5us, 1}, "first"}));
}

TEST(Ledger, OperatorsWithEqualTimesNestInTheOrderThatTheyBegan) {
  TraceBuilder builder;
  builder.op("aten::zero_", 0us, 5us).op("aten::fill_", 0us, 5us).launch(1us).kernel("k", 9us, 5us);
  std::ranges::reverse(builder.events());
  EXPECT_EQ(time_of(builder.job(), "fill"), 5us);
}

TEST(Ledger, AttentionOwnsAllBeneathItAndLooksTheSameOnEveryBackEnd) {
  const Shape heads_first{2, 8, 128, 64};
  const Shape tokens_first{2, 128, 8, 64};
  TraceBuilder math;
  math.op("aten::scaled_dot_product_attention", 0us, 20us,
          inputs({heads_first, heads_first, heads_first}, "c10::Half", {"", "0.", "True"}));
  math.op("aten::bmm", 1us, 4us).launch(2us).kernel("gemm", 10us, 5us);
  math.op("aten::_softmax", 6us, 4us).launch(7us).kernel("softmax", 15us, 5us);
  TraceBuilder flash;
  flash.op("flash_attn::_flash_attn_forward", 0us, 9us,
           inputs({tokens_first, tokens_first, tokens_first}, "c10::Half", {"0.", "0.1", "True"}));
  flash.launch(1us).kernel("flash_fwd", 5us, 5us);
  const Line line = line_of(math.job(), "attention");
  EXPECT_EQ(line.time, 10us);
  EXPECT_EQ(line.operators.size(), 2);
  EXPECT_EQ(line_id(line.key), "forward||attention|attention|2x8x128x64|fp16|causal");
  EXPECT_EQ(line_of(flash.job(), "attention").key, line.key);
}

TEST(Ledger, AConvolutionUnderAutocastHasTheTypeThatItRanIn) {
  const Shapes shapes{{1, 3, 32, 32}, {8, 3, 3, 3}, {}};
  TraceBuilder builder;
  builder.op("aten::conv2d", 0us, 30us, inputs(shapes, "float"));
  builder.op("aten::copy_", 1us, 4us).launch(2us).kernel("cast", 10us, 1us);
  builder.op("aten::convolution", 8us, 10us, inputs(shapes, "c10::Half", {"[2, 2]", "[1, 1]"}));
  builder.launch(9us).kernel("fprop", 15us, 5us);
  const Line line = line_of(builder.job(), "convolution");
  EXPECT_EQ(line.time, 6us);
  EXPECT_EQ(line.calls, 1);
  EXPECT_EQ(line.key.dtype, "fp16");
  EXPECT_EQ(line.key.variant, "stride 2, pad 1");
}

TEST(Ledger, PhasesAreToldApartAndBackwardIsInTheMainThreadsAnnotations) {
  TraceBuilder builder;
  builder.step(0us, 200us).annotation("backward", 0us, 100us);
  builder.annotation("Optimizer.step#SGD.step", 100us, 50us);
  builder.op("aten::add_", 110us, 9us).launch(111us).kernel("k", 120us, 1us);
  builder.thread(2).op("autograd::engine::evaluate_function: MulBackward0", 10us, 50us);
  builder.op("aten::gelu", 11us, 9us, R"("Sequence number": 4)")
      .launch(12us)
      .kernel("k", 20us, 1us);
  builder.op("aten::mul", 30us, 9us).launch(31us).kernel("k", 40us, 1us);
  const Job job = builder.job();
  EXPECT_EQ(line_id(line_of(job, "gelu").key), "recompute|backward|elementwise|gelu");
  EXPECT_EQ(line_id(line_of(job, "mul").key), "backward|backward|elementwise|mul");
  EXPECT_EQ(line_id(line_of(job, "add").key), "optimiser|Optimizer.step#SGD.step|optimiser|add");
}

TEST(Ledger, TheModelsWorkInAnOptimizersClosureIsNotPlacedInTheOptimizer) {
  TraceBuilder builder;
  builder.step(0us, 200us).annotation("Optimizer.step#SGD.step", 0us, 150us);
  builder.annotation("training_step", 5us, 50us);
  builder.op("aten::gelu", 10us, 9us, R"("Sequence number": 4)")
      .launch(11us)
      .kernel("k", 20us, 1us);
  builder.op("aten::add_", 110us, 9us).launch(111us).kernel("k", 120us, 1us);
  const Job job = builder.job();
  EXPECT_EQ(line_of(job, "gelu").places.at(0).name, "training_step");
  EXPECT_EQ(line_of(job, "add").places.at(0).name, "Optimizer.step#SGD.step");
}

TEST(Ledger, AGraphsKernelsGoByTheirNames) {
  TraceBuilder builder;
  builder.call("cudaGraphLaunch", 0us, 2us).kernel("void nvjet_gemm<8>(int)", 5us, 5us);
  builder.kernel("void nvjet_gemm<16>(int)", 10us, 5us);
  const Line line = line_of(builder.job(), "nvjet_gemm");
  EXPECT_EQ(line.key.category, Category::kGemm);
  EXPECT_EQ(line.calls, 2);
}

TEST(Ledger, ACollectiveIsNamedByItsArgumentsOrItsAnnotation) {
  TraceBuilder builder;
  builder.launch(0us).kernel(
      "ncclDevKernel_Generic", 5us, 5us,
      R"("Collective name": "_allgather_base", "In msg nelems": 64, "dtype": "Float")");
  builder.annotation("nccl:all_to_all", 10us, 5us)
      .launch(11us)
      .kernel("ncclKernel_SendRecv", 20us, 5us);
  const Job job = builder.job();
  EXPECT_EQ(line_id(line_of(job, "all_gather").key), "||comm|all_gather|64|fp32");
  EXPECT_EQ(line_id(line_of(job, "all_to_all").key), "||comm|all_to_all");
}

TEST(Stages, HoldTheWorkLaunchedInThemWheneverItRan) {
  TraceBuilder builder;
  builder.step(0us, 100us).annotation("denoise", 0us, 10us).annotation("block", 0us, 5us);
  builder.launch(1us).kernel("k", 2us, 60us).annotation("decode", 10us, 10us);
  builder.launch(11us).kernel("k", 62us, 30us);
  EXPECT_EQ(builder.job({.stage = "denoise"}).ledger.step, 62us);
  const Job decode = builder.job({.stage = "decode"});
  EXPECT_EQ(decode.ledger.step, 30us);
  EXPECT_EQ(decode.samples, std::vector{30e3});
  EXPECT_EQ(decode.profile.ranks[0].stages.at("decode").host, 10us);
  EXPECT_TRUE(has(error_of([&] { (void)builder.job({.stage = "encode"}); }),
                  "it has 'block', 'decode' and 'denoise'"));
}

TEST(Stages, MayCarryACounter) {
  TraceBuilder builder = steps_of({100us, 100us});
  builder.annotation("denoise_0", 0us, 2us).annotation("denoise_1", 100us, 2us);
  EXPECT_EQ(builder.job({.stage = "denoise"}).samples, (std::vector{52e3, 52e3}));
}

TEST(Ledger, ADeviceThatHardlyWorkedChangesNoFigure) {
  const Job job = steps_of({10ms}).device(1).launch(5us).kernel("k", 9us, 2us).job();
  EXPECT_EQ(codes(job.profile.warnings), Strings{"idle-device"});
  EXPECT_EQ(device_count(job), 1);
  EXPECT_EQ(line_of(job, "work").time, 5ms);
}

TEST(HostLedger, GivesEachOperatorItsOwnTime) {
  TraceBuilder builder;
  builder.step(0us, 100us).op("aten::linear", 10us, 50us).op("aten::mm", 15us, 40us);
  builder.thread(2).annotation("gloo:all_reduce", 50us, 30us);
  const Job job = builder.job();
  EXPECT_TRUE(job.host_only());
  EXPECT_EQ(time_of(job, "mm"), 40us);
  EXPECT_EQ(time_of(job, "linear"), 10us);
  EXPECT_EQ(time_of(job, "all_reduce"), 20us);
  EXPECT_EQ(time_of(job, "outside-operators"), 30us);
}

}  // namespace
}  // namespace laptime::test
