// Traces whose profiler got ids, ends or kernels wrong, or recorded the host alone.
#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

std::string kernel_with_id(const std::string& name, Nanos start, Nanos length, int id, int stream) {
  return fmt::format(
      R"({{"ph": "X", "cat": "kernel", "name": "{}", "pid": 0, "tid": {}, "ts": {}, )"
      R"("dur": {}, "args": {{"device": 0, "stream": {}, "correlation": {}}}}})",
      name, stream, TraceBuilder::timestamp(start), length / 1us, stream, id);
}

std::string launch_with_id(Nanos start, int id) {
  return fmt::format(R"({{"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 40, )"
                     R"("tid": 1, "ts": {}, "dur": 1, "args": {{"correlation": {}}}}})",
                     TraceBuilder::timestamp(start), id);
}

TEST(Relink, KernelsWithTheIdZeroTakeTheLaunchesThatHaveNone) {
  TraceBuilder builder;
  // The host is two steps ahead, so the nearest launch before a kernel is not its own.
  for (int i = 0; i < 4; ++i) {
    builder.step(i * 10us, 10us).launch(i * 10us + 1us).kernel("gemm", 25us + i * 100us, 60us);
    builder.launch(i * 10us + 5us)
        .raw(kernel_with_id("ncclDevKernel_Generic", 85us + i * 100us, 40us, 0, 9));
  }
  const Job job = builder.job();
  EXPECT_EQ(codes(job.profile.warnings), Strings{"relinked-kernels"});
  EXPECT_FALSE(job.doubtful());
  EXPECT_EQ(job.profile.ranks[0].steps.back().duration, 100us);
}

TEST(Relink, ALaunchThatTrulyLostItsKernelIsStillMissed) {
  TraceBuilder builder = steps_of({100us, 100us, 100us}).launch(70us);
  for (const Nanos start : {170us, 270us})
    builder.launch(start).raw(kernel_with_id("nccl", start + 5us, 9us, 0, 9));
  const Profile profile = builder.profile();
  EXPECT_EQ(profile.ranks[0].steps[0].use, StepUse::kLostKernels);
  EXPECT_EQ(profile.ranks[0].steady_count(), 2);
}

TEST(Relink, TwoKernelsWithOneIdGoToTheirOwnOperators) {
  for (const int shared : {901, 902}) {
    TraceBuilder builder;
    builder.step(0us, 500us).op("aten::mm", 2us, 8us).op("aten::gelu", 20us, 8us);
    builder.raw(launch_with_id(5us, 901)).raw(launch_with_id(23us, 902));
    builder.raw(kernel_with_id("Cijk_", 30us, 100us, shared, 2))
        .raw(kernel_with_id("gelu_kernel", 130us, 300us, shared, 2));
    const Job job = builder.job();
    EXPECT_EQ(time_of(job, "mm"), 100us);
    EXPECT_EQ(time_of(job, "gelu"), 300us);
    EXPECT_EQ(codes(job.profile.warnings), Strings{"relinked-kernels"});
  }
}

TEST(Relink, ALaunchOfTwoKernelsKeepsThemWhereTheLostOneIsElsewhere) {
  TraceBuilder builder = steps_of({100us, 100us}).launch(170us);
  builder.op("aten::mm", 60us, 5us).launch(61us).kernel("a", 70us, 5us).kernel("b", 75us, 5us);
  const Job job = builder.job();
  EXPECT_EQ(time_of(job, "mm"), 10us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"missing-kernels"});
}

/// Six replays of 20 kernels; the last three show only those from `first` up to `last`.
TraceBuilder replays(int first, int last, Nanos later_step = 10ms) {
  TraceBuilder builder;
  Nanos start{};
  for (int step = 0; step < 6; ++step) {
    const Nanos length = step < 3 ? 10ms : later_step;
    builder.step(start, length).call("hipGraphLaunch", start + 10us, 50us);
    for (int i = step < 3 ? 0 : first; i < (step < 3 ? 20 : last); ++i) {
      builder.kernel("k" + std::to_string(i % 4), start + 100us + i * 490us, 490us);
    }
    builder.call("hipDeviceSynchronize", start + 70us, length - 120us);
    start += length;
  }
  return builder;
}

TEST(PartialReplays, AreLeftOutWhicheverEndTheyLost) {
  for (const auto& [first, last] : {std::pair(15, 20), std::pair(0, 5), std::pair(8, 13)}) {
    const Job job = replays(first, last).job();
    EXPECT_EQ(job.profile.ranks[0].steady_count(), 3);
    EXPECT_EQ(time_of(job, "queue"), 20us);
    ASSERT_EQ(codes(job.profile.warnings), Strings{"missing-kernels"});
    EXPECT_TRUE(has(job.profile.warnings[0].message, "3 graph replays with fewer kernels"));
    EXPECT_TRUE(has(job.profile.warnings[0].message, "45 launched kernels"));
  }
}

TEST(PartialReplays, ASmallerGraphThatEndsSoonerIsWhole) {
  EXPECT_EQ(codes(replays(0, 5, 2650us).profile({.skip = 0}).warnings), Strings{});
}

/// Steps of 2 ms that end with a sync. The device's clock is `skew` ahead of the host's.
TraceBuilder synced_steps(Nanos last_kernel, Nanos skew = 0us,
                          const char* sync = "cudaDeviceSynchronize") {
  TraceBuilder builder;
  for (int i = 0; i < 5; ++i) {
    builder.step(i * 2ms, 2ms)
        .launch(i * 2ms + 5us)
        .kernel("gemm", i * 2ms + 20us + skew, i == 4 ? last_kernel : 1900us);
    builder.call(sync, i * 2ms + 30us, 1900us);
  }
  return builder;
}

TEST(Overruns, AKernelEndsNoLaterThanTheHostSawTheDeviceFinish) {
  for (const Nanos recorded : {22ms, 4ms}) {
    const Job job = synced_steps(recorded).job();
    EXPECT_EQ(job.ledger.step, 2ms);
    EXPECT_EQ(codes(job.profile.warnings), Strings{"stream-overrun"});
  }
}

TEST(Overruns, ClocksThatAreApartCutNothing) {
  for (const Nanos skew : {300us, 1200us}) {
    const Trace trace = synced_steps(1900us, skew).build();
    EXPECT_EQ(codes(trace.warnings), Strings{});
    EXPECT_EQ(trace.work.back().length(), 1900us);
  }
}

TEST(Overruns, AnyWaitCountsThatNoOtherStreamExplains) {
  for (const char* sync : {"cudaEventSynchronize", "cudaStreamSynchronize", "cudaMemcpy"}) {
    TraceBuilder builder = synced_steps(22ms, 0us, sync);
    builder.stream(9).launch(8010us).kernel("small", 8020us, 5us);
    EXPECT_EQ(builder.job().ledger.step, 2ms) << sync;
    builder.launch(8012us).kernel("awaited", 8030us, 1890us);
    EXPECT_EQ(codes(builder.build().warnings), Strings{}) << sync;
  }
}

TEST(Overruns, AKernelThatAlwaysTakesAsLongIsNeverCut) {
  for (const char* sync : {"cudaDeviceSynchronize", "cudaStreamSynchronize"}) {
    TraceBuilder builder;
    for (int i = 0; i < 4; ++i) {
      builder.launch(i * 40ms)
          .kernel("gemm", i * 40ms + 12ms, 30ms)
          .call(sync, i * 40ms + 5us, 30ms);
    }
    EXPECT_EQ(codes(builder.build().warnings), Strings{}) << sync;
  }
}

TEST(Overruns, AWaitForOneStreamSaysNothingOfAnother) {
  TraceBuilder builder = steps_of({100us, 100us});
  builder.stream(9)
      .launch(160us)
      .kernel("nccl", 165us, 30ms)
      .call("cudaStreamSynchronize", 170us, 5us);
  EXPECT_EQ(codes(builder.build().warnings), Strings{});
}

TEST(LaunchedWork, HasNoRate) {
  const auto job_of_mm = [](Nanos length, bool launches) {
    TraceBuilder builder;
    builder.step(0us, 2 * length).op("aten::mm", 2us, length, inputs({{4096, 4096}, {4096, 4096}}));
    if (launches) builder.launch(5us);
    return builder.job();
  };
  const auto has_flops = [](const Job& job) {
    return std::ranges::any_of(job.ledger.lines,
                               [](const Line& line) { return line.cost.flops > 0; });
  };
  EXPECT_TRUE(has_flops(job_of_mm(1s, false)));
  EXPECT_FALSE(has_flops(job_of_mm(1s, true)));
  const Job unrecorded = job_of_mm(12us, false);
  EXPECT_FALSE(has_flops(unrecorded));
  EXPECT_EQ(codes(unrecorded.profile.warnings), Strings{"device-not-recorded"});
}

TEST(Steps, AFirstOneThatBeginsUnderEarlierWorkIsLeftOut) {
  const auto profile_with = [](Nanos first_work) {
    TraceBuilder builder;
    builder.kernel("earlier", 0ms, 45ms);
    for (int i = 0; i < 4; ++i) {
      builder.step(i * 80ms, 80ms)
          .launch(i * 80ms + 46ms)
          .kernel("k", i * 80ms + 47ms, i == 0 ? first_work : 30ms);
    }
    return builder.profile();
  };
  EXPECT_EQ(make_job("", profile_with(30ms)).ledger.step, 80ms);
  EXPECT_EQ(codes(profile_with(30ms).warnings), Strings{"shortened-steps"});
  EXPECT_EQ(profile_with(10ms).ranks[0].steady_count(), 4);
}

TEST(Steps, ThoseAfterTheDeviceStoppedBeingRecordedAreLeftOut) {
  TraceBuilder builder;
  for (int i = 0; i < 24; ++i) {
    if (i % 4 == 0) builder.step(i * 25us, 100us);
    if (i < 13) builder.launch(i * 25us + 1us).kernel("k", i * 25us + 3us, 20us);
  }
  const Job job = builder.job();
  EXPECT_EQ(job.profile.ranks[0].steady_count(), 3);
  EXPECT_EQ(time_of(job, "k"), 80us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"missing-kernels"});
}

TEST(Steps, SlowLastOnesThatRunOnTheHostStillCount) {
  TraceBuilder builder = steps_of({1ms, 1ms, 1ms});
  builder.step(3ms, 20ms).step(23ms, 20ms).step(43ms, 20ms);
  EXPECT_EQ(builder.profile().ranks[0].steady_count(), 5);
}

}  // namespace
}  // namespace laptime::test
