// Each test makes one change to a small program, and expects its cause.
#include "laptime/explain/diff.h"
#include "support/checks.h"
#include "support/program.h"

namespace laptime::test {
namespace {

std::vector<Cause> causes_of(const TraceBuilder& a, const TraceBuilder& b) {
  const Job job_a = a.job();
  const Job job_b = b.job();
  return diff(job_a, job_b).causes;
}

/// Returns "workload 1000, shape 8000", in microseconds, without what is zero.
std::string brief(const std::vector<Cause>& causes) {
  Strings all;
  for (const Cause& cause : causes) {
    if (cause.time != 0ns) {
      all.push_back(std::string(name_of(cause.kind)) + " " + std::to_string(cause.time / 1us));
    }
  }
  return join(all, ", ");
}

std::string explained(const std::vector<Op>& a, const std::vector<Op>& b) {
  return brief(causes_of(program(a), program(b)));
}

TEST(Causes, PrecisionIsFoundHoweverManyShapesChangedWithIt) {
  std::vector<Op> before;
  std::vector<Op> after;
  for (std::int64_t i = 0; i < 80; ++i) {
    before.push_back(mm(8192 + 16 * i, 512, 512, 100us));
    after.push_back(mm(8200 + 16 * i, 512, 512, 400us, "float"));
  }
  EXPECT_EQ(causes_of(program(before), program(after)).at(0).kind, CauseKind::kPrecision);
}

TEST(Causes, MoreWorkIsGivenPerUnit) {
  const Cause cause =
      causes_of(program({mm(1000, 1000, 1000, 1ms)}), program({mm(4000, 1000, 1000, 3ms)}))[0];
  EXPECT_EQ(cause.summary, "B does 4x the work of A: a dimension went from 1000 to 4000");
  EXPECT_EQ(cause.work->a_per_unit, 500ms);
  EXPECT_EQ(cause.work->b_per_unit, 375ms);
}

TEST(Causes, ALittleMoreWorkIsNotAWorseShape) {
  EXPECT_EQ(explained({mm(1024, 1024, 1024, 1000us)}, {mm(1104, 1024, 1024, 1080us)}),
            "workload 80");
  EXPECT_EQ(explained({mm(1024, 1024, 1024, 1000us)}, {mm(1040, 1024, 1024, 1600us)}), "shape 600");
}

TEST(Causes, TwoChangesToOneLineShareIt) {
  EXPECT_EQ(explained({mm(1024, 1024, 1024, 1ms)}, {mm(2048, 1024, 1024, 10ms, "float")}),
            "precision 8000, workload 1000");
  EXPECT_EQ(explained({mm(1024, 1000, 1024, 1ms)}, {mm(1024, 2001, 1024, 9001us)}),
            "shape 7000, workload 1001");
}

TEST(Causes, SomeOfTheCallsAtAShapeCanChangeType) {
  const Op narrow = mm(64, 64, 64, 1ms);
  const auto causes = causes_of(program({narrow, narrow, narrow}),
                                program({narrow, narrow, mm(64, 64, 64, 5ms, "float")}));
  EXPECT_EQ(brief(causes), "precision 4000");
  EXPECT_EQ(causes[0].summary, "1 GEMM per step moved from bf16 to fp32");
}

TEST(Causes, KernelsThatGainAndLoseAreKeptApart) {
  EXPECT_EQ(explained({mm(8, 8, 8, 5ms), mm(16, 8, 8, 2ms)}, {mm(8, 8, 8, 4ms), mm(16, 8, 8, 4ms)}),
            "kernel 2000, kernel -1000");
}

TEST(Causes, UnderTheVerdictSameChangesThatCancelAreNoCauses) {
  const Job a = program({mm(8, 8, 8, 50ms), mm(16, 8, 8, 100us), mm(32, 8, 8, 10ms)}).job();
  const Job b = program({mm(8, 8, 8, 40ms), mm(16, 8, 8, 3100us), mm(32, 8, 8, 17100us)}).job();
  const Diff result = diff(a, b);
  EXPECT_EQ(brief(result.causes), "other 100");
  EXPECT_EQ(brief(result.offsets), "kernel 7100, kernel 3000, kernel -10000");
  EXPECT_EQ(result.offsets.at(1).summary, "B's kernels are 31x slower for mm 16x8x8");
}

TEST(Causes, OneLayerThatLostItsAlignmentIsAShape) {
  const Op aligned = mm(4096, 8192, 4096, 1ms);
  EXPECT_EQ(explained({aligned, aligned, aligned}, {aligned, mm(4096, 8191, 4096, 6ms), aligned}),
            "shape 5000");
}

TEST(Causes, TheSameKernelsAllSlowerAreTheDevice) {
  const auto at_speed = [](int percent) {
    return std::vector<Op>{mm(64, 64, 64, 40us * percent),
                           {"aten::gelu", inputs({{4096}}), 10us * percent},
                           {"aten::softmax", inputs({{64, 64}}), 10us * percent}};
  };
  EXPECT_EQ(explained(at_speed(100), at_speed(130)), "device-speed 1800");
}

TEST(Causes, AddedOperatorsAreWorkUnlessTheyReplaceOthers) {
  const Op base = mm(64, 64, 64, 1ms);
  const Op fused{"aten::silu", inputs({{4096}}), 200us};
  const Op first{"aten::sigmoid", inputs({{4096}}), 200us};
  const Op second{"aten::mul", inputs({{4096}, {4096}}), 300us};
  EXPECT_EQ(explained({base, fused}, {base, first, second}), "algorithm 300");
  EXPECT_EQ(explained({base}, {base, first, second}), "workload 500");
}

TEST(Causes, AddedTransposesAreLayout) {
  const Op copy{"aten::copy_", inputs({{8, 4}, {8, 4}}) + R"(, "Input Strides": [[4, 1], [1, 8]])",
                400us};
  EXPECT_EQ(explained({mm(8, 8, 8, 1ms)}, {mm(8, 8, 8, 1ms), copy}), "layout 400");
}

TEST(Causes, ThinEvidenceIsOther) {
  // Without shapes, a slower GEMM may be a larger one.
  EXPECT_EQ(explained({{"aten::mm", "", 1ms}}, {{"aten::mm", "", 2ms}}), "other 1000");
  EXPECT_EQ(explained({{"", "", 1ms, "nvjet_a"}}, {{"", "", 2ms, "nvjet_b"}}), "other 1000");
  EXPECT_EQ(explained({mm(8, 8, 8, 1000us)}, {mm(8, 8, 8, 1020us)}), "other 20");
}

TEST(Causes, WithoutOperatorsKernelsNamesStillTellOfTypes) {
  EXPECT_EQ(explained({{"", "", 1ms, "sm90_xmma_gemm_bf16bf16_f32"}},
                      {{"", "", 9ms, "volta_sgemm_64x64"}}),
            "precision 8000");
}

TEST(Causes, ATypeGuessedFromANameIsNotSetAgainstARecordedOne) {
  Op recorded = mm(8, 8, 8, 2ms);
  recorded.kernel = "wgmma_f16_gemm";
  EXPECT_EQ(explained({{"aten::mm", "", 1ms, "wgmma_f16_gemm"}}, {recorded}), "other 1000");
}

TEST(Causes, MoreLookupsInOneTableAreMoreWork) {
  const auto bag = [](std::int64_t lookups, Nanos time) {
    return Op{"aten::_embedding_bag", inputs({{1'000'000, 64}, {lookups}, {128}}), time};
  };
  EXPECT_EQ(explained({bag(4096, 1ms)}, {bag(12288, 3ms)}), "workload 2000");
}

TEST(Causes, TheDimensionThatLostItsAlignmentIsBlamed) {
  const auto attention = [](const Shape& shape, Nanos time) {
    return program({{"aten::scaled_dot_product_attention", inputs({shape, shape, shape}), time}});
  };
  EXPECT_EQ(
      causes_of(attention({4, 12, 512, 64}, 1ms), attention({4, 64, 512, 12}, 4ms))[0].summary,
      "A dimension went from 64 to 12; 12 is not a multiple of 8");
}

TEST(Causes, WholeTilesAreAdvisedOnlyForASizeThatDoesNotFillThem) {
  const auto advice = [](std::int64_t rows) {
    return causes_of(program({mm(4096, 512, 512, 1ms)}), program({mm(rows, 512, 512, 3ms)}))[0]
        .advice;
  };
  EXPECT_TRUE(has(advice(4112), "a multiple of 128"));
  EXPECT_TRUE(has(advice(4224), "tune the kernels for this size"));
}

TEST(Causes, OneOperatorForAnotherIsAnAlgorithmHoweverSlow) {
  EXPECT_EQ(explained({{"aten::copy_", inputs({{8}, {8}}), 10us}}, {{"aten::cat", "", 9010us}}),
            "algorithm 9000");
}

TEST(Causes, UnrelatedProductsDidNotChangeType) {
  EXPECT_FALSE(
      contains(explained({mm(64, 64, 64, 1ms)}, {mm(128, 256, 512, 900ms, "float")}), "precision"));
}

TEST(Causes, GraphsOfTwoVendorsMatchByCategory) {
  const Job a = program({{"", "", 1ms, "nvjet_tst"}, {"", "", 1ms, "flash_fwd_kernel"}}).job();
  const Job b = program({{"", "", 2ms, "Cijk_Alik"}, {"", "", 4ms, "attn_fwd"}}, "MI300X").job();
  const Diff result = diff(a, b);
  EXPECT_EQ(result.lines.at(0).id, "by-category||attention");
  EXPECT_EQ(result.lines.at(1).delta(), 1ms);
  EXPECT_EQ(brief(result.causes), "kernel 3000, kernel 1000");
  EXPECT_EQ(result.causes[0].confidence, Confidence::kLow);
}

TEST(Causes, WithoutShapesAKernelIsBlamedOnlyIfTheOthersAreSteady) {
  const auto kernels = [](const std::string& gemm, Nanos product, Nanos rest) {
    return program(
               {{"", "", product, gemm}, {"", "", rest, "softmax"}, {"", "", rest, "layer_norm"}})
        .job();
  };
  const Job a = kernels("gemm_a", 2ms, 1ms);
  const Job slower = kernels("gemm_a", 4ms, 1ms);
  const Job replaced = kernels("gemm_b", 4ms, 1ms);
  const Job larger = kernels("gemm_a", 4ms, 2ms);
  EXPECT_EQ(name_of(diff(a, slower).causes[0].kind), "kernel");
  EXPECT_EQ(diff(a, replaced).causes[0].time, 2ms);
  EXPECT_EQ(name_of(diff(a, replaced).causes[0].kind), "kernel");
  EXPECT_EQ(name_of(diff(a, larger).causes[0].kind), "other");
}

}  // namespace
}  // namespace laptime::test
