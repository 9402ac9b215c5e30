#include "laptime/analysis/verdict/like_for_like.h"

#include <fmt/format.h>

#include "laptime/compare/pair.h"
#include "laptime/explain/diff.h"
#include "laptime/ingest/step_runs.h"
#include "support/checks.h"
#include "support/servers.h"

namespace laptime::test {
namespace {

using Marks = StepsBuilder::Marks;

Job served(int prefills, Nanos prefill, Nanos decode, Marks marks = Marks::kServer) {
  StepsBuilder server(marks);
  server.decode(8, decode, 6);
  for (int i = 0; i < prefills; ++i) {
    server.prefill(2048, prefill).decode(32, decode * 3 / 2, 12 / prefills);
  }
  return server.job();
}

Gate gate_on(const Job& a, const Job& b) {
  return compare_pair(run_of(a, {}), run_of(b, {}), {}, 0.05).gate.value();
}

Strings verdicts_by_kind(const Diff& diff) {
  Strings rows;
  for (const KindChange& kind : diff.judgement.kinds->kinds) {
    rows.push_back(
        fmt::format("{}: {}", kind.name, kind.verdict ? name_of(*kind.verdict) : "none"));
  }
  return rows;
}

Nanos time_of_cause(const Diff& diff, CauseKind kind) {
  Nanos time{};
  for (const Cause& cause : diff.causes) time += cause.kind == kind ? cause.time : 0ns;
  return time;
}

TEST(LikeForLike, MorePromptsAreNoSlowerServer) {
  for (const Marks marks : {Marks::kServer, Marks::kNone}) {
    const Job a = served(2, 40ms, 4ms, marks);
    const Job b = served(6, 40ms, 4ms, marks);
    const Diff result = diff(a, b);
    EXPECT_EQ(result.judgement.verdict, Verdict::kSame);
    EXPECT_NEAR(result.judgement.kinds->ratio.value(), 1, 1e-3);
    EXPECT_NEAR(to_double(time_of_cause(result, CauseKind::kStepMix)),
                to_double(b.ledger.step - a.ledger.step), 1e3);
    EXPECT_TRUE(gate_on(a, b).passed()) << gate_on(a, b).reason();
  }
}

TEST(LikeForLike, ASlowerDecodeIsSlowerThoughTheMeanFell) {
  const Job a = served(6, 40ms, 4ms);
  const Job b = served(2, 40ms, 6ms);
  const Diff result = diff(a, b);
  EXPECT_LT(b.ledger.step, a.ledger.step);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSlower);
  EXPECT_EQ(verdicts_by_kind(result),
            (Strings{"prefill: same", "decode bs=8: slower", "decode bs=32: slower"}));
}

TEST(LikeForLike, TheGateFailsForOneKindThatTheMeanHides) {
  const Job a = served(2, 40ms, 4ms);
  const Job b = served(2, 52ms, 3ms);
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kSame);
  EXPECT_TRUE(has(gate_on(a, b).reason(), "'prefill' steps are slower"));
}

TEST(LikeForLike, AMarkedRunIsMatchedWithAnUnmarkedOneByItsKernels) {
  const Job a = served(2, 40ms, 4ms);
  const Job b = served(2, 40ms, 4ms, Marks::kNone);
  EXPECT_EQ(verdicts_by_kind(diff(a, b)),
            (Strings{"prefill: same", "decode bs=8: same", "decode bs=32: same"}));
}

TEST(LikeForLike, KindsThatOnlyOneHasAreSaid) {
  const Job a = StepsBuilder().decode(8, 4ms, 20).decode(32, 6ms, 3).job();
  const Job b = StepsBuilder().decode(8, 4ms, 20).decode(64, 9ms, 3).job();
  EXPECT_EQ(verdicts_by_kind(diff(a, b)),
            (Strings{"decode bs=8: same", "decode bs=32: none", "decode bs=64: none"}));
  EXPECT_TRUE(has(gate_on(a, b).reason(), "no like in the other run"));
}

TEST(LikeForLike, ServersWithNoLikeStepsAreNotCompared) {
  const Job a = StepsBuilder().decode(64, 9ms, 5).job();
  const Job b = StepsBuilder().decode(8, 4ms, 5).job();
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kUnsure);
  EXPECT_FALSE(gate_on(a, b).passed());
}

Job prompts(const std::vector<int>& lengths, Nanos per_token) {
  StepsBuilder server;
  for (const int tokens : lengths) server.prefill(tokens, 2ms + tokens * per_token);
  return server.job();
}

TEST(LikeForLike, PromptsOfOtherLengthsAreJudgedByTheirTokens) {
  const Job a = prompts({1000, 1500, 800, 3000, 2000}, 10us);
  const Job longer = prompts({2500, 900, 4000, 3300, 1700}, 10us);
  EXPECT_NEAR(diff(a, longer).judgement.kinds->ratio.value(), 1, 0.005);
  const Job shorter_but_slower = prompts({700, 900, 1000, 2600, 1200}, 12us);
  EXPECT_EQ(diff(a, shorter_but_slower).judgement.verdict, Verdict::kSlower);
}

TEST(LikeForLike, LongerContextsAreNoSlowerDecode) {
  const auto decodes = [](int keys) {
    StepsBuilder server;
    for (int step = 0; step < 4; ++step) {
      server.step(fmt::format("step[DECODE bs=8 g_sq=8 g_sk={0} g_sqsq=8 g_sqsk={0}]", keys),
                  {{"", "", 3ms, "gemm"}, {"", "", keys * 100ns, "paged_attention_kernel"}});
    }
    return server.job();
  };
  const Job a = decodes(10000);
  const Job b = decodes(14000);
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kSame);
}

TEST(LikeForLike, TheIdleTimeOfALoneFirstStepIsNotCompared) {
  const Job a = StepsBuilder().prefill(2048, 5ms).decode(8, 1ms, 9).prefill(2048, 5ms).job();
  const Job b = StepsBuilder().prefill(2048, 5ms).pause(1500us).decode(8, 1ms, 9).job();
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kSame);
  EXPECT_TRUE(has(gate_on(a, b).reason(), "a first step may be warm-up"));
}

Job paced(std::initializer_list<Nanos> pauses) {
  StepsBuilder server;
  server.prefill(64, 2ms);
  for (const Nanos pause : pauses) server.decode(8, 1ms).pause(pause);
  return server.prefill(64, 2ms).job();
}

TEST(LikeForLike, AHostWithinItsOwnNoiseIsTheSameButPassesNoGate) {
  const Job a = paced({50us, 200us, 20us, 150us, 80us, 100us});
  const Job b = paced({150us, 300us, 120us, 250us, 180us, 200us});
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kSame);
  EXPECT_FALSE(gate_on(a, b).passed());
}

TEST(LikeForLike, ASteadilySlowerSchedulerIsSlower) {
  const Job a = paced({100us, 105us, 95us, 100us, 102us, 98us});
  const Job b = paced({300us, 305us, 295us, 300us, 302us, 298us});
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSlower);
  EXPECT_EQ(result.causes[0].where.place, "(scheduler)");
}

TEST(LikeForLike, NoisyPrefillsDoNotHideSlowerDecodes) {
  const auto serve = [](Nanos decode) {
    StepsBuilder server;
    for (const Nanos pause : {0us, 3000us, 500us, 2000us, 1000us}) {
      server.prefill(512, 20ms).pause(pause).decode(8, decode, 4);
    }
    return server.job();
  };
  const Judgement judgement = diff(serve(1ms), serve(1300us)).judgement;
  EXPECT_LT(judgement.interval.value().start, 0ns);
  EXPECT_EQ(judgement.verdict, Verdict::kSlower);
}

/// Its host pauses for up to `pause` after each step.
Job unsteady(Nanos decode, Nanos pause) {
  StepsBuilder server;
  for (const int fifths : {1, 5, 2, 4, 0, 3, 5, 1}) {
    server.decode(8, decode).pause(pause * fifths / 5);
  }
  return server.job();
}

TEST(LikeForLike, WithinTheHostsNoiseTheDeviceDecides) {
  const auto verdict = [](const Job& b) { return diff(unsteady(1ms, 800us), b).judgement.verdict; };
  EXPECT_EQ(verdict(unsteady(1200us, 700us)), Verdict::kSlower);
  EXPECT_EQ(verdict(unsteady(800us, 900us)), Verdict::kFaster);
  EXPECT_EQ(verdict(unsteady(1200us, 400us)), Verdict::kUnsure);
  EXPECT_EQ(verdict(unsteady(1ms, 500us)), Verdict::kSame);
}

Job with_prompts(const std::string& name, Nanos time) {
  StepsBuilder server;
  for (int round = 0; round < 3; ++round) {
    server.decode(8, 5ms, 20).step(name, {{"aten::mm", "", time, "prefill_gemm"}});
  }
  return server.job();
}

TEST(LikeForLike, PromptsOfAnotherSizeOrLabelHideNoSlowdown) {
  const Job a = with_prompts("execute_context_1(512)_generation_0(0)", 15ms);
  const auto verdict = [&](const Job& b) {
    EXPECT_FALSE(gate_on(a, b).passed());
    return diff(a, b).judgement.verdict;
  };
  EXPECT_EQ(verdict(with_prompts("execute_context_1(200)_generation_0(0)", 30ms)),
            Verdict::kSlower);
  EXPECT_EQ(verdict(with_prompts("execute_context_1(512)_generation_1(1)", 45ms)),
            Verdict::kSlower);
  EXPECT_EQ(verdict(with_prompts("execute_context_1(64)_generation_0(0)", 5ms)), Verdict::kUnsure);
  EXPECT_EQ(verdict(StepsBuilder().decode(8, 5ms, 60).job()), Verdict::kSame);
}

TEST(LikeForLike, PeriodicWorkThatOneRunIsTooShortToShowIsNotHeldAgainstItsSteps) {
  const auto loop = [](int steps) {
    StepsBuilder run(StepsBuilder::Marks::kProfiler);
    for (int step = 1; step <= steps; ++step) {
      run.step({mm(512, 512, 512, 10ms)}).pause(step % 10 == 0 ? 100ms : 0ms);
    }
    return run.job();
  };
  EXPECT_EQ(kinds_in(loop(35)).size(), 2);
  EXPECT_EQ(diff(loop(35), loop(28)).judgement.kinds, nullptr);
}

Job padded_dynamically(const std::vector<int>& lengths, Nanos per_token) {
  StepsBuilder loop(Marks::kProfiler);
  for (const int tokens : lengths) {
    loop.step({mm(tokens, 512, 512, tokens * per_token),
               {"MmBackward0", inputs({{tokens, 512}}), tokens * 20us, "gemm_backward"}});
  }
  return loop.job();
}

TEST(LikeForLike, ALoopThatDrewOtherLengthsIsTheSame) {
  const Job a = padded_dynamically({704, 704, 768, 512}, 10us);
  const Job b = padded_dynamically({704, 832, 576, 896}, 10us);
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSame);
  for (const Cause& cause : result.causes) {
    EXPECT_TRUE(cause.kind == CauseKind::kStepMix || cause.kind == CauseKind::kOther)
        << cause.summary;
  }
}

TEST(LikeForLike, ASlowerKernelShowsThoughTheLengthsFell) {
  const Job a = padded_dynamically({704, 832, 576, 896}, 10us);
  const Job b = padded_dynamically({704, 704, 768, 512}, 14us);
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSlower);
  EXPECT_GT(time_of_cause(result, CauseKind::kKernel), 2ms);
}

TEST(LikeForLike, ALoopThatPadsMoreIsSlower) {
  const Job a = padded_dynamically({704, 640, 768, 512}, 10us);
  const Job b = padded_dynamically({1024, 1024, 960, 1024}, 10us);
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSlower);
  EXPECT_EQ(result.causes[0].kind, CauseKind::kWorkload);
}

TEST(LikeForLike, ALoopsCheckpointIsASlowdown) {
  const auto loop = [](bool saves) {
    StepsBuilder steps(Marks::kProfiler);
    for (int step = 0; step < 4; ++step) {
      steps.step({mm(512, 512, 512, 10ms), {"MmBackward0", "", 20ms, "gemm_backward"}});
      if (!saves || step != 1) continue;
      steps.trace().call("cudaMemcpy", steps.now() - 5us, 200ms);
      steps.trace().copy("Memcpy DtoH (Device -> Pageable)", steps.now(), 200ms, 1 << 30);
      steps.pause(200ms);
    }
    return steps.job();
  };
  const Job a = loop(false);
  const Job b = loop(true);
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kSlower);
  EXPECT_EQ(result.causes[0].kind, CauseKind::kStepMix);
  EXPECT_TRUE(has(result.causes[0].summary, "as a checkpoint does, in 1 of 4 steps"));
}

TEST(LikeForLike, OneProductOfAGraphInAnotherTypeIsPrecision) {
  const auto graph = [](const Op& head) {
    std::vector<Op> ops(40, {"", "", 100us, "sm90_xmma_gemm_bf16bf16_bf16f32"});
    ops.push_back(head);
    return StepsBuilder().step("step[DECODE bs=8]", ops).step("step[DECODE bs=8]", ops).job();
  };
  const Job a = graph({"", "", 200us, "sm90_xmma_gemm_bf16bf16_bf16f32_wide"});
  const Job b = graph({"", "", 900us, "sm80_xmma_gemm_f32f32_f32f32_f32"});
  const Diff result = diff(a, b);
  EXPECT_EQ(result.causes[0].kind, CauseKind::kPrecision);
  EXPECT_EQ(result.causes[0].step_kind, "decode");
}

}  // namespace
}  // namespace laptime::test
