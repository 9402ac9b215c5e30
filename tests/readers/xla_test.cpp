// What XLA's events and programs mean, on small made-up profiles.
#include "laptime/explain/features/lines.h"
#include "laptime/explain/findings.h"
#include "laptime/model/profile/labels.h"
#include "laptime/readers/hlo/path.h"
#include "laptime/readers/xla/program_cache.h"
#include "support/checks.h"
#include "support/xspace.h"

namespace laptime::test {
namespace {

/// "label: kernels", for each line of work, in the order of their text.
Strings work_lines(const Job& job) {
  Strings lines;
  for (const Line& line : job.ledger.lines) {
    if (line.key.category == Category::kIdle) continue;
    Strings kernels;
    for (const Part& kernel : line.kernels) kernels.push_back(kernel.name);
    std::ranges::sort(kernels);
    lines.push_back(label(line.key) + ": " + join(kernels, " "));
  }
  std::ranges::sort(lines);
  return lines;
}

Job graph_of(const HloBuilder& module, const Strings& kernels) {
  XSpaceBuilder space;
  space.program(module).line("/device:GPU:0", "Stream #7(Compute)");
  for (int i = 0; i < std::ssize(kernels); ++i) {
    space.event(kernels[index_of(i)], i * 10us, 10us,
                {{"correlation_id", 1}, {"hlo_op", "command_buffer_1"}, {"program_id", 7}});
  }
  return space.job();
}

TEST(Graphs, LibraryKernelsTakeTheirPlacesBetweenNamedOnes) {
  HloBuilder module;
  module.fusion("add.1", "add", "f32[8]")
      .gemm("a", 8, 16, 32)
      .gemm("b", 8, 32, 16)
      .fusion("add.2", "add", "f32[8]");
  // The second add does the same as the first, and so shares its kernel.
  const Job job =
      graph_of(module, {"add_1", "Memset 0", "gemm_x", "splitKreduce_kernel", "gemm_y", "add_1"});
  EXPECT_EQ(work_lines(job),
            (Strings{"add 8 fp32: add_1", "mm 8x16x32 bf16: Memset gemm_x splitKreduce_kernel",
                     "mm 8x32x16 bf16: gemm_y"}));
  EXPECT_EQ(total(job, [](const Line& line) { return line.key.category == Category::kGemm; }).calls,
            2);
  EXPECT_EQ(line_of(job, "add").cost.bytes, 64);
}

TEST(Programs, ThatWereDroppedFromMemoryStillDescribeLaterOpsAndGraphs) {
  constexpr int kPrograms = 60;
  HloBuilder unused_ops;
  for (std::size_t i = 0; i < xla::ProgramCache::kMaxOps / (kPrograms - 10); ++i) {
    unused_ops.op("unused." + std::to_string(i), "parameter", "f32[1]");
  }
  XSpaceBuilder space;
  for (int id = 1; id <= kPrograms; ++id) {
    HloBuilder module = unused_ops;
    space.program(module.gemm("a", id, 8, 8)
                      .gemm("b", id, 16, 8)
                      .fusion("neg", "negate", "f32[" + std::to_string(id) + "]"),
                  id);
  }
  std::int64_t launch = 0;
  for (const std::string op : {"a", "b", "command_buffer"}) {
    space.line("/device:GPU:0", "Stream #" + std::to_string(launch) + "(Compute)");
    for (int id = 1; id <= kPrograms; ++id, ++launch) {
      space.event(op == "command_buffer" ? "neg" : "gemm_" + op, launch * 10us, 10us,
                  {{"correlation_id", launch + 1}, {"hlo_op", op}, {"program_id", id}});
    }
  }
  Strings expected;
  for (int id = 1; id <= kPrograms; ++id) {
    const std::string size = std::to_string(id);
    expected.insert(expected.end(),
                    {"mm " + size + "x8x8 bf16: gemm_a", "mm " + size + "x16x8 bf16: gemm_b",
                     "neg " + size + " fp32: neg"});
  }
  std::ranges::sort(expected);
  EXPECT_EQ(work_lines(space.job()), expected);
}

TEST(Graphs, MayBeAnyStretchOfTheSchedule) {
  HloBuilder module;
  module.gemm("a", 8, 16, 32).fusion("neg", "negate", "f32[4]").gemm("b", 8, 32, 16);
  EXPECT_EQ(work_lines(graph_of(module, {"neg", "gemm_x"})),
            (Strings{"mm 8x32x16 bf16: gemm_x", "neg 4 fp32: neg"}));
}

TEST(Graphs, AKernelThatCouldBeEitherOfTwoCallsGetsNoShape) {
  HloBuilder module;
  module.fusion("add", "add", "f32[8]")
      .gemm("a", 8, 16, 32)
      .gemm("b", 8, 32, 16)
      .fusion("neg", "negate", "f32[8]");
  const Job job = graph_of(module, {"add", "gemm_x", "neg"});
  EXPECT_EQ(work_lines(job), (Strings{"add 8 fp32: add", "gemm_x: gemm_x", "neg 8 fp32: neg"}));
  EXPECT_EQ(codes(job.profile.warnings), (Strings{"unaligned-kernels", "no-steps"}));
}

TEST(Xla, TheKernelsOfOneCallCountOnceWithoutRanges) {
  XSpaceBuilder space;
  space.program(HloBuilder().gemm("call.1", 8, 16, 32, "jit(f)/transpose(jvp(mlp))/up/dot_general"))
      .line("/device:GPU:0", "Stream #1");
  for (int i = 0; i < 6; ++i) {
    space.event(i % 2 == 0 ? "Cijk_a.kd" : "Cijk_PostGSU.kd", i * 10us, 5us,
                {{"hlo_op", "call.1"}, {"program_id", 7}});
  }
  const Line line = line_of(space.job(), "mm");
  EXPECT_EQ(line.calls, 3);
  EXPECT_EQ(line.cost, (Cost{2 * 8 * 16 * 32, 2 * (8 * 32 + 32 * 16 + 8 * 16)}));
  EXPECT_EQ(line.key.phase, Phase::kBackward);
  EXPECT_EQ(line.key.scope, (Scope{"mlp", "up"}));
}

TEST(Xla, AGraphWithoutItsProgramWarnsThatItHasNoShapes) {
  const Job job = XSpaceBuilder()
                      .line("/device:GPU:0", "Stream #1")
                      .event("gemm", 0us, 5us, {{"hlo_op", "command_buffer"}, {"program_id", 8}})
                      .job();
  EXPECT_EQ(codes(job.profile.warnings), (Strings{"missing-programs", "no-steps"}));
}

TEST(Xla, ACpusExecutionHasOneLaunchHoweverManyEventsNameIt) {
  XSpaceBuilder space;
  space.line("/host:CPU", "worker");
  for (int run = 0; run < 3; ++run) {
    const Nanos start = run * 100us;
    space.event("Executable::Execute", start, 5us, {{"run_id", run}})
        .event("add", start + 10us, 50us, {{"hlo_op", "add"}, {"run_id", run}})
        .event("ThunkExecutor::Execute (wait)", start + 70us, 5us, {{"run_id", run}});
  }
  const Job job = space.job();
  EXPECT_EQ(codes(job.profile.warnings), Strings{"inferred-steps"});
  EXPECT_EQ(job.ledger.step, 100us);
}

TEST(Xla, StepsThatHoldNoneOfTheWorkGetAWarning) {
  const Job job = XSpaceBuilder()
                      .line("/device:GPU:0", "Stream #1")
                      .event("gemm", 10us, 500us)
                      .line("/host:CPU", "python")
                      .event("train", 0us, 5us, {{"step_num", 0}})
                      .job();
  EXPECT_EQ(codes(job.profile.warnings), Strings{"work-after-steps"});
}

TEST(Xla, ALateDeviceOfOneProcessIsNamed) {
  XSpaceBuilder space;
  for (int device = 0; device < 4; ++device) {
    space.line("/device:GPU:" + std::to_string(device), "Stream #1");
    const Nanos compute = device == 2 ? 6ms : 1ms;
    space.event("gemm", 0ms, compute).event("ncclDevKernel_AllReduce", compute, 7ms - compute);
  }
  const Job job = space.job();
  EXPECT_TRUE(has(find_findings(job, Roofline(job, {})).at(0).summary, "waiting for device 2"));
}

TEST(Xla, BesideAnAcceleratorTheCpuIsNoDeviceInAnyOrder) {
  const Profile profile = profile_from_text(R"({"traceEvents": [
    {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/host:CPU"}},
    {"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", "args": {"name": "worker"}},
    {"ph": "M", "pid": 2, "name": "process_name", "args": {"name": "/device:GPU:0"}},
    {"ph": "M", "pid": 2, "tid": 1, "name": "thread_name", "args": {"name": "Stream #1"}},
    {"ph": "X", "pid": 1, "tid": 1, "name": "add", "ts": 1, "dur": 3, "args": {"hlo_op": "add"}},
    {"ph": "X", "pid": 2.0, "tid": 1.0, "name": "gemm", "ts": 5, "dur": 20}]})");
  ASSERT_EQ(profile.ranks[0].devices.size(), 1);
  EXPECT_EQ(profile.ranks[0].devices[0].timeline.compute, 20us);
}

TEST(Tpu, ExposedCopiesAreAFinding) {
  const Job job =
      XSpaceBuilder()
          .line("/device:TPU:0", "XLA Ops")
          .event("%copy-done = f32[4]{0} copy-done((f32[4]{0}, f32[4]{0:S(5)}, u32[]) %copy-start)",
                 0us, 10us)
          .job();
  EXPECT_EQ(find_findings(job, Roofline(job, {})).at(0).kind, CauseKind::kCopy);
}

TEST(Xla, PathsGiveThePhaseAndOnlyTheProgramsOwnNames) {
  const hlo::Path again = hlo::read_path(
      "jit(step)/jit(main)/transpose(jvp(Model))/while/body/checkpoint/rematted_computation/"
      "attention/"
      "vmap(ab,bc->ac)/dot_general[a=b/c];jit(step)/other/add");
  EXPECT_EQ(again.phase, Phase::kRecompute);
  EXPECT_EQ(again.scope, (Scope{"Model", "attention"}));
  EXPECT_EQ(hlo::read_path("jit(f)/transpose").phase, Phase::kUnknown);
  EXPECT_EQ(hlo::read_path("params['a/b']").scope, Scope{});
}

TEST(Tpu, NestedOpsAndOtherLinesAreNotCountedTwice) {
  const auto op = [](const std::string& name, const std::string& opcode) {
    return "%" + name + " = f32[8,4]{1,0:T(8,128)} " + opcode + "(f32[8,4]{1,0} %x), kind=kLoop";
  };
  const Job job = XSpaceBuilder()
                      .line("/device:TPU:0", "XLA Modules")
                      .event("jit_step(7)", 0us, 100us)
                      .line("/device:TPU:0", "Steps")
                      .event("0", 0us, 100us)
                      .line("/device:TPU:0", "Async XLA Ops")
                      .event(op("copy-start", "copy-start"), 0us, 90us)
                      .line("/device:TPU:0", "XLA Ops")
                      .event(op("while.1", "while"), 0us, 100us)
                      .event(op("conditional.2", "conditional"), 0us, 50us)
                      .event(op("add.3", "add"), 0us, 40us)
                      .event(op("add.3", "add"), 60us, 30us)
                      .job();
  EXPECT_EQ(job.profile.ranks[0].devices.at(0).timeline, (Timeline{100us, 100us}));
  EXPECT_EQ(line_of(job, "add").busy, 70us);
  EXPECT_EQ(time_of(job, "add"), 70us);
  EXPECT_NEAR(to_double(time_of(job, "conditional")), 10e3, 1);
  EXPECT_NEAR(to_double(time_of(job, "while")), 20e3, 1);
}

TEST(Tpu, WithoutItsProgramAnOpIsKnownByItsTextAndStats) {
  const Job job =
      XSpaceBuilder()
          .line("/device:TPU:0", "XLA Ops")
          .event(
              "%fusion.1 = bf16[8,16]{1,0} fusion(bf16[8,32]{1,0} %a, bf16[32,16]{1,0} %b), "
              "kind=kOutput",
              0us, 10us,
              {{"hlo_category", "convolution fusion"},
               {"flops", 8192},
               {"bytes_accessed", 1792},
               {"tf_op", "jit(f)/jvp(mlp)/dot_general:"},
               {"source", "model.py:3"}})
          .event(
              "%all-gather.2 = f32[64]{0} all-gather(f32[16]{0} %a), "
              "replica_groups={{0,1,2,3},{4,5,6,7}}",
              10us, 10us)
          .event("%all-reduce-done = f32[64]{0} all-reduce-done(f32[64]{0} %a)", 20us, 10us)
          .event("%copy-done = f32[4]{0} copy-done((f32[4]{0}, f32[4]{0:S(5)}, u32[]) %copy-start)",
                 30us, 10us)
          .job();
  const Line product = line_of(job, "mm");
  EXPECT_EQ(product.cost, (Cost{8192, 1792}));
  EXPECT_EQ(product.key.scope, Scope{"mlp"});
  EXPECT_EQ(top_part_name(product.sources), "model.py:3");
  const CollectiveKind& gather = job.profile.ranks[0].collectives.kinds.at(0);
  EXPECT_EQ(gather.group.size, 4);
  EXPECT_EQ(gather.bytes_out, 256);
  // These two are only the wait for a transfer, which gives no rate.
  EXPECT_EQ(line_of(job, "all_reduce").key.shapes, Shapes{});
  EXPECT_EQ(line_of(job, "memcpy_h2d").cost, Cost{});
  EXPECT_EQ(job.profile.ranks[0].devices[0].timeline, (Timeline{40us, 10us, 20us, 10us}));
}

TEST(Tpu, AProductThatRunsAsAConvolutionIsAGemm) {
  // (batch 4, 8, 32) by (4, 32, 16), with the batch as a spatial axis.
  const std::string axes = proto(7, 1) + proto(8, 2) + proto(11, 0) + proto(3, 1) + proto(4, 2) +
                           proto(6, 0) + proto(9, 1) + proto(10, 2) + proto(12, 0);
  HloBuilder module;
  module.op("a", "parameter", "bf16[4,8,32]")
      .op("b", "parameter", "bf16[4,32,16]")
      .op("convolution.1", "convolution", "bf16[4,8,16]", {"a", "b"}, proto(16, axes));
  const Job job = XSpaceBuilder()
                      .program(module)
                      .line("/device:TPU:0", "XLA Ops")
                      .event("%convolution.1 = ...", 0us, 10us, {{"program_id", 7}})
                      .job();
  EXPECT_EQ(work_lines(job), Strings{"bmm 4x8x16x32 bf16: convolution.1"});
}

TEST(Tpu, AProgramBelongsToTheStepThatAskedForIt) {
  XSpaceBuilder space;
  space.line("/device:TPU:0", "XLA Modules");
  for (const int i : {0, 1}) {
    space.event("jit_step(7)", 1ms + i * 5ms, 5ms, {{"_ct", 12}, {"_c", i}});
  }
  space.line("/device:TPU:0", "XLA Ops");
  for (const int i : {0, 1}) space.event("%add = f32[4]{0} add()", 1ms + i * 5ms, 5ms);
  space.line("/host:CPU", "python");
  for (const int i : {0, 1}) {
    space.event("train", i * 100us, 100us, {{"_r", 1}, {"step_num", i}})
        .event("tpu::System::Execute", i * 100us + 10us, 10us, {{"_pt", 7}, {"_p", i}});
  }
  // Another thread puts each in the queue, long after both steps have ended on the host.
  space.line("/host:CPU", "worker");
  for (const int i : {0, 1}) {
    space
        .event("tpu::System::Execute=>IssueSequencedEvent", 900us + i * 5ms, 50us,
               {{"_ct", 7}, {"_c", i}})
        .event("DoEnqueueProgram", 910us + i * 5ms, 10us, {{"run_id", 1}, {"_pt", 12}, {"_p", i}});
  }
  const std::vector<Step> steps = space.job().profile.ranks[0].steps;
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0].duration, 6ms);
  EXPECT_EQ(steps[1].duration, 5ms);
}

TEST(Xla, CompilingOwnsItsAutotuningAndCapturedLaunchesAreNotLost) {
  const Job job = XSpaceBuilder()
                      .line("/device:GPU:0", "Stream #1")
                      .event("gemm_trial", 20us, 10us, {{"correlation_id", 1}})
                      .event("gemm_real", 95us, 5us, {{"correlation_id", 3}})
                      .line("/host:CPU", "python")
                      .event("my::stage", 0us, 100us)
                      .event("PjitFunction(step)", 0us, 95us)
                      .event("backend_compile_and_load", 10us, 50us)
                      .event("gemm_trial", 15us, 1us, {{"correlation_id", 1}})
                      .event("command_buffer::initialize", 70us, 10us)
                      .event("gemm_real", 72us, 1us, {{"correlation_id", 2}})
                      .event("cuGraphLaunch (CudaGraph:3)", 90us, 1us, {{"correlation_id", 3}})
                      .job();
  EXPECT_EQ(time_of(job, "autotuning"), 10us);
  EXPECT_EQ(time_of(job, "compile"), 85us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"no-steps"});
  EXPECT_EQ(job.profile.ranks[0].stages.size(), 1);
  EXPECT_EQ(line_of(job, "gemm_real").key.scope, Scope{"my::stage"});
}

TEST(Cpu, AnOpLastsUntilItsEndEvent) {
  const Job job = XSpaceBuilder()
                      .line("/host:CPU", "tf_XLAEigen/1")
                      .event("while.1", 0us, 60us, {{"hlo_op", "while.1"}})
                      .event("dot.2", 0us, 1us, {{"hlo_op", "dot.2"}, {"_p", 5}})
                      .line("/host:CPU", "tf_XLAEigen/2")
                      .event("end: dot.2", 50us, 1us, {{"_c", 5}})
                      .job();
  EXPECT_EQ(device_names(job), Strings{"CPU"});
  EXPECT_EQ(job.profile.ranks[0].devices[0].timeline.compute, 50us);
}

TEST(XlaJson, AHostThreadNeedsNoName) {
  const Profile profile = profile_from_text(R"({"traceEvents": [
    {"ph": "M", "pid": 7, "name": "process_name", "args": {"name": "/host:CPU"}},
    {"ph": "X", "pid": 7, "tid": 3, "ts": 1, "dur": 50, "name": "train", "args": {"step_num": "0", "_r": "1"}}]})");
  EXPECT_EQ(codes(profile.warnings), Strings{});
  EXPECT_EQ(profile.ranks.at(0).steps.at(0).duration, 50us);
}

}  // namespace
}  // namespace laptime::test
