#include <fmt/format.h>

#include "laptime/analysis/rank/summarise.h"
#include "laptime/analysis/serving/totals.h"
#include "support/checks.h"
#include "support/servers.h"

namespace laptime::test {
namespace {

using Marks = StepsBuilder::Marks;

StepsBuilder usual_traffic(Marks marks = Marks::kServer) {
  StepsBuilder server(marks);
  server.prefill(2048, 40ms)
      .decode(8, 5ms, 4)
      .prefill(2048, 40ms)
      .decode(32, 7ms, 3)
      .decode(8, 5ms, 2);
  return server;
}

TEST(ServerSteps, EachKindHasItsOwnLedger) {
  const Job job = usual_traffic().job();
  EXPECT_EQ(kinds_in(job), (Strings{"2 x prefill", "6 x decode bs=8", "3 x decode bs=32"}));
  EXPECT_EQ(step_of_kind(job, "prefill"), 40ms);
  EXPECT_EQ(step_of_kind(job, "decode bs=32"), 7ms);
  EXPECT_EQ(codes(job.profile.warnings), Strings{});
  const Job prefill = usual_traffic().job({.kind = "prefill"});
  EXPECT_EQ(time_of(prefill, "mm"), 40ms - 30us);
  EXPECT_EQ(time_of(prefill, "decode_gemm"), 0ns);
  EXPECT_EQ(usual_traffic().job({.kind = "decode"}).samples.size(), 9);
  EXPECT_TRUE(has(error_of([] { (void)usual_traffic().job({.kind = "verify"}); }), "it has"));
}

TEST(ServerSteps, WithoutMarksTheKindsAreTheSame) {
  const Job job = usual_traffic(Marks::kNone).job();
  EXPECT_EQ(kinds_in(job), (Strings{"2 x prefill", "6 x decode, graph 1", "3 x decode, graph 2"}));
  EXPECT_EQ(step_of_kind(job, "decode, graph 2"), 7ms);
  EXPECT_TRUE(job.kinds.serves);
}

TEST(ServerSteps, AUsersPatternsNameTheProductsThatPassesBeginWith) {
  StepsBuilder server(Marks::kNone);
  for (const char* kernel : {"own_prompt", "own_token", "own_token", "own_prompt", "own_token"}) {
    server.step({{"own::forward", "", 5ms, kernel}, {"aten::argmax", "", 10us, "argmax_kernel"}});
  }
  Warnings warnings;
  const RankProfile rank =
      summarise(server.trace().build(), KernelTable("gemm ^own_"), {}, warnings);
  EXPECT_EQ(rank.step_source, StepSource::kPasses);
  EXPECT_EQ(rank.steps.size(), 5);
}

TEST(ServerSteps, GraphsThatDifferInOneSmallKernelAreTwoKinds) {
  StepsBuilder server(Marks::kNone);
  server.prefill(2048, 40ms);
  for (const char* grid : {"4", "4", "8", "8", "8"}) {
    server.step({{"", "", 5ms, "decode_gemm"},
                 {"", std::string(R"("grid": [1, 1, )") + grid + "]", 10us, "argmax_kernel"}});
  }
  EXPECT_EQ(server.job().kinds.by_kind().size(), 3);
}

TEST(ServerSteps, TheModelsFunctionMarksThemAndAPollingThreadIsInNone) {
  StepsBuilder server(Marks::kNone);
  for (int step = 0; step < 4; ++step) {
    const Nanos start = server.now();
    step == 0 ? server.prefill(2048, 90ms) : server.decode(1, 19ms);
    server.trace().frame("gpu_model_runner.py(100): execute_model", start, server.now() - start);
  }
  server.trace().frame("gpu_model_runner.py(100): execute_model", server.now(), 80us);
  server.trace().thread(2).frame("zmq.py(9): poll", 1ms, 1s);
  const Job job = server.job();
  EXPECT_EQ(kinds_in(job), (Strings{"1 x prefill", "3 x decode"}));
  EXPECT_EQ(job.profile.ranks[0].steps.size(), 4);
  EXPECT_LT(time_of(job, "host-stall"), 10us);
}

TEST(ServerSteps, EachKindHasItsOwnWarmUp) {
  StepsBuilder server;
  server.prefill(2048, 40ms).decode(8, 9ms).decode(8, 5ms, 3).prefill(2048, 40ms);
  EXPECT_EQ(kinds_in(server.job()), (Strings{"2 x prefill", "3 x decode bs=8"}));
}

TEST(ServerSteps, ALargerFirstPromptIsNoWarmUp) {
  StepsBuilder server;
  server.prefill(4000, 80ms).prefill(1000, 20ms).prefill(1100, 22ms).prefill(900, 18ms);
  EXPECT_EQ(kinds_in(server.job()), Strings{"4 x prefill"});
}

TEST(ServerSteps, TimeWithNoRequestIsInNoStep) {
  for (const Marks marks : {Marks::kServer, Marks::kNone}) {
    StepsBuilder server(marks);
    server.prefill(512, 20ms).decode(1, 5ms, 3).pause(2s).prefill(512, 20ms).decode(1, 5ms, 3);
    const Job job = server.job();
    EXPECT_LT(std::ranges::max(job.samples), 20.1e6);
    EXPECT_LT(time_of(job, "host-stall"), 10us);
    EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(job.profile.ranks[0].without_requests),
              2s);
  }
}

TEST(ServerSteps, APauseThatHoldsRequestsUpIsAStall) {
  StepsBuilder in_decode;
  in_decode.prefill(512, 20ms).decode(8, 5ms, 3).pause(300ms).decode(8, 5ms, 3);
  EXPECT_GT(time_of(in_decode.job(), "host-stall"), 40ms);
  StepsBuilder before_prefill;
  before_prefill.decode(8, 5ms, 3).pause(14ms).prefill(512, 20ms).decode(9, 5ms, 3);
  EXPECT_EQ(before_prefill.job().profile.ranks[0].without_requests, 0ns);
}

Nanos waited(const Strings& before, Nanos pause, const Strings& after) {
  StepsBuilder server;
  for (const std::string& name : before) server.step(name, {{"aten::mm", "", 5ms, "gemm"}});
  server.pause(pause);
  for (const std::string& name : after) server.step(name, {{"aten::mm", "", 5ms, "gemm"}});
  return std::chrono::round<std::chrono::milliseconds>(
      server.job().profile.ranks[0].without_requests);
}

TEST(ServerSteps, HoweverLongAPauseIsItIsAStallIfRequestsGoOnAfterIt) {
  const std::string eight = "step[DECODE bs=8]";
  const std::string one = "step[DECODE bs=1]";
  EXPECT_EQ(waited({eight, eight}, 2s, {"step[EXTEND bs=1 toks=512]", eight}), 0ns);
  EXPECT_EQ(waited({eight, eight}, 2s, {"step[DECODE bs=9]"}), 0ns);
  EXPECT_EQ(waited({one, one}, 2s, {one}), 0ns);
  EXPECT_EQ(waited({eight, eight}, 2s, {one}), 2s);
  const auto chunk = [](int keys) {
    return fmt::format("step[EXTEND bs=1 toks=512 c_sq=512 c_sk={} c_sqsq=1 c_sqsk=1]", keys);
  };
  EXPECT_EQ(waited({chunk(512), chunk(1024)}, 2s, {chunk(1536)}), 0ns);
  EXPECT_EQ(waited({chunk(512), chunk(1024)}, 2s, {chunk(512)}), 2s);
}

TEST(ServerSteps, AServerOfPromptsAloneDoesNotWaitInItsUsualGap) {
  StepsBuilder server;
  for (int step = 0; step < 5; ++step) server.prefill(512, 10ms).pause(4ms);
  EXPECT_EQ(server.job().profile.ranks[0].without_requests, 0ns);
}

TEST(ServerSteps, DraftsAndPollsArePartsOfTheStepsAroundThem) {
  StepsBuilder server;
  for (int step = 0; step < 3; ++step) {
    for (const char* mode : {"DRAFT", "DRAFT", "VERIFY"}) {
      server.step(fmt::format("step[{} bs=8]", mode), {{"aten::mm", "", 980us, "gemm"}});
    }
  }
  EXPECT_EQ(kinds_in(server.job()), Strings{"3 x verify bs=8"});
  EXPECT_EQ(line_of(server.job(), "mm").calls, 3);
  StepsBuilder polling;
  polling.decode(8, 5ms).step("execute_context_0(0)_generation_0(0)", {}).decode(8, 5ms);
  EXPECT_EQ(kinds_in(polling.job()), Strings{"2 x decode bs=8"});
}

TEST(ServerSteps, TheGapIsTheSamplersAndThenTheSchedulers) {
  TraceBuilder trace;
  for (Nanos start = 1ms; start < 20ms; start += 5ms) {
    trace.annotation("step[DECODE bs=4]", start, 100us)
        .launch(start)
        .kernel("gemm", start + 10us, 3990us);
    trace.launch(start + 200us).kernel("argmax", start + 4ms, 300us);
    trace.call("cudaStreamSynchronize", start + 300us, 4ms);
  }
  const Job job = trace.job();
  const ServingTotals totals = serving_totals(job);
  EXPECT_EQ(totals.sampler, 300us);
  EXPECT_EQ(totals.scheduler, 700us * 3 / 4);  // none follows the last step
}

TEST(ServerSteps, ATokenAlsoWaitsForOtherRequestsPrompts) {
  StepsBuilder server;
  server.decode(2, 5ms, 2).prefill(512, 30ms).decode(3, 5ms, 2).prefill(512, 30ms);
  // Two requests wait for the first prompt, and ten tokens are decoded.
  EXPECT_EQ(serving_totals(server.job()).per_output_token, (10 * 5ms + 2 * 30ms) / 10);
}

TEST(ServerSteps, BatchesThatRunOneGraphArePaddedToTheLargest) {
  StepsBuilder server;
  for (const int batch : {5, 8}) {
    server.step(fmt::format("step[DECODE bs={}]", batch),
                {{"", R"("grid": [8, 1, 1])", 1ms, "gemm"}});
  }
  EXPECT_EQ(serving_totals(server.job(), "decode bs=5").padded_tokens, 8);
  EXPECT_EQ(serving_totals(server.job(), "decode bs=8").padded_tokens, std::nullopt);
}

TEST(ServerSteps, ManyBatchSizesShareKinds) {
  StepsBuilder server;
  for (int batch = 1; batch <= 32; ++batch) server.decode(batch, 5ms);
  server.prefill(512, 10ms).prefill(4096, 80ms);
  EXPECT_EQ(kinds_in(server.job()).size(), 8);
  EXPECT_EQ(kinds_in(server.job()).front(), "2 x prefill");
  EXPECT_EQ(server.job().kinds.named("prefill").size(), 2);
  EXPECT_EQ(kinds_in(server.job()).back(), "8 x decode bs=25-32");
}

TEST(ServerSteps, AttentionHasTheCostOfTheSums) {
  StepsBuilder server;
  server.step(
      "execute_104_context_1(sq100sk100sqsq10000sqsk10000)_generation_4(sq4sk800sqsq4sqsk800)",
      {{"vllm::unified_attention", inputs({{128, 32, 64}, {128, 8, 64}, {128, 8, 64}}), 1ms,
        "paged_attention"}});
  const Cost cost = line_of(server.job(), "attention").cost;
  EXPECT_EQ(cost.flops, 4 * 32 * 64 * (10000 - 5000 + 800));
  EXPECT_EQ(cost.bytes, 2 * 2 * 64 * (32 * 104 + 8 * 900));
}

TEST(ServerSteps, AProgramsOwnMarkersAroundManyPassesStayItsSteps) {
  StepsBuilder server;
  for (int request = 0; request < 2; ++request) {
    const Nanos start = server.now();
    server.prefill(512, 20ms).decode(1, 5ms, 4);
    server.trace().step(start, server.now() - start);
  }
  EXPECT_EQ(kinds_in(server.job()), Strings{"2 x step"});
}

}  // namespace
}  // namespace laptime::test
