// Causes from traces that record no shapes, where kernels' names, grids and calls have to tell.
#include "support/checks.h"
#include "support/eager_causes.h"

namespace laptime::test {
namespace {

TEST(WithoutShapes, FarLongerCallsOfAKnownOperatorAreAddedWork) {
  const auto scales = [](Nanos added) {
    return [=](EagerLoop& loop, int /*step*/) {
      for (int layer = 0; layer < 10; ++layer) {
        if (added > 0ns) loop.launch({"aten::mul", "", added, "mul"});
        loop.launch({"aten::mm", "", 300us, "nvjet_a"}).launch({"aten::mul", "", 20us, "mul"});
      }
    };
  };
  EXPECT_EQ(causes_after(scales(400us), scales(0ns)).at(0).summary,
            "B runs work that A does not: mul");
  EXPECT_TRUE(has(causes_after(scales(20us), scales(0ns)).at(0).summary, "more work in mul"));
}

TEST(WithoutShapes, AStepThatIsCalledMoreOftenInNoMoreTimeIsInPieces) {
  const auto encodes = [](int pieces, Nanos kernel) {
    return [=](EagerLoop& loop, int /*step*/) {
      loop.host_cost = 50us;
      for (int piece = 0; piece < pieces; ++piece) {
        for (int layer = 0; layer < 5; ++layer) {
          loop.launch({"aten::mm", "", kernel, pieces > 1 ? "nvjet_a" : "nvjet_b"}, 132);
          loop.launch({"aten::gelu", "", kernel / 2, "gelu"});
        }
        loop.sync("aten::to");
      }
    };
  };
  const auto causes = causes_after(encodes(16, 24us), encodes(1, 320us));
  ASSERT_EQ(causes.size(), 2);
  EXPECT_TRUE(has(causes[0].summary, "the same work in smaller pieces"));
  EXPECT_EQ(causes_after(encodes(16, 320us), encodes(1, 320us)).at(0).kind, CauseKind::kWorkload);
}

TEST(WithoutShapes, TheKernelThatPreparesAMaskIsNoLargerGrid) {
  const auto attends = [](const std::string& helper) {
    return [=](EagerLoop& loop, int /*step*/) {
      for (int layer = 0; layer < 10; ++layer) {
        loop.launch({"aten::mm", "", 300us, "nvjet_a"}, 132).launch({"aten::gelu", "", 50us}, 500);
        loop.in_operator("aten::scaled_dot_product_attention", [&] {
          if (!helper.empty()) loop.launch({helper, "", 2us, "elementwise_kernel"}, 30);
          loop.launch({"aten::_cudnn_attention_forward", "", helper.empty() ? 200us : 300us,
                       "sdpa_flash_fprop"},
                      132);
        });
      }
    };
  };
  EXPECT_EQ(causes_after(attends("aten::where"), attends("")).at(0).summary,
            "B gives attention its mask as a tensor");
  EXPECT_EQ(causes_after(attends("aten::fill_"), attends("")).at(0).kind, CauseKind::kKernel);
}

TEST(WithoutShapes, AnAddedNetworkIsOneCauseAndNoChangeOfLayout) {
  const auto distils = [](int layers) {
    return [=](EagerLoop& loop, int step) {
      for (int layer = 0; layer <= layers; ++layer) {
        loop.in_operator("aten::convolution", [&] {
          if (layer > 0) loop.launch({"aten::cudnn_convolution", "", 100us, "nchwToNhwcKernel"});
          loop.launch({"aten::cudnn_convolution", "", 100us, "xmma_fprop"});
        });
        if (layer > 0) loop.launch({"aten::batch_norm", "", 100us, "bn_fw"});
      }
      model(loop, step);
    };
  };
  const auto causes = causes_after(distils(10), distils(0));
  ASSERT_EQ(causes.size(), 2);
  EXPECT_EQ(causes[0].summary, "B runs work that A does not: convolution and batch_norm");
}

TEST(WithoutShapes, UnfusedAttentionIsNoChangeOfTypeUnlessTheModelHasOneToo) {
  const auto attends = [](bool is_fused, const std::string& gemm, Nanos product) {
    return [=](EagerLoop& loop, int /*step*/) {
      loop.launch({"aten::mm", "", product, gemm});
      loop.in_operator("aten::scaled_dot_product_attention", [&] {
        if (is_fused) {
          loop.launch({"aten::_flash_attention_forward", "", 1ms, "flash_fwd<bfloat16_t>"});
        } else {
          loop.launch({"aten::bmm", "", 9ms, "xmma_gemm_f32f32_f32f32_f32"});
          loop.launch({"aten::_softmax", "", 1ms, "softmax_warp_forward<float>"});
        }
      });
    };
  };
  const Body base = attends(true, "xmma_gemm_bf16bf16_bf16f32_f32", 2ms);
  EXPECT_TRUE(
      has(causes_after(attends(false, "xmma_gemm_bf16bf16_bf16f32_f32", 2ms), base).at(0).summary,
          "attention unfused"));
  EXPECT_EQ(causes_after(attends(false, "xmma_gemm_f32f32_f32f32_f32", 9ms), base).at(0).kind,
            CauseKind::kPrecision);
}

TEST(WithoutShapes, GridsThatGrowFarMoreThanTheTimeAreNoMeasureOfWork) {
  const auto convolves = [](Nanos time, int blocks) {
    return [=](EagerLoop& loop, int step) {
      model(loop.launch({"aten::convolution", "", time, "xmma_fprop"}, blocks), step);
    };
  };
  EXPECT_EQ(causes_after(convolves(3ms, 300), convolves(2ms, 200)).at(0).kind,
            CauseKind::kWorkload);
  EXPECT_EQ(causes_after(convolves(3ms, 8000), convolves(2ms, 200)).at(0).kind, CauseKind::kKernel);
}

TEST(WithoutShapes, GridsTellMoreWorkFromASlowerKernel) {
  const Body base = without_shapes("nvjet_a", 2ms, 500);
  const Cause larger = causes_after(without_shapes("nvjet_b", 4ms, 1000), base).at(0);
  EXPECT_EQ(larger.kind, CauseKind::kWorkload);
  EXPECT_EQ(larger.time, 3ms);
  EXPECT_TRUE(has(larger.summary, "grids 2x as large"));
  EXPECT_EQ(causes_after(without_shapes("nvjet_b", 4ms, 500), base).at(0).kind, CauseKind::kKernel);
  EXPECT_EQ(causes_after(without_shapes("cutlass_gemm_tn_align1", 9ms, 500), base).at(0).kind,
            CauseKind::kShape);
}

TEST(WithoutShapes, FamiliesThatSlowTogetherOnTheSameGridsProbablyHaveLargerInputs) {
  const auto head = [](int size) {
    return [size](EagerLoop& loop, int step) {
      without_shapes("nvjet_a", size * 1ms, 500)(loop, step);
      loop.launch({"aten::_log_softmax", "", size * 500us, "softmax"}, 4096);
    };
  };
  const Cause cause = causes_after(head(4), head(1)).at(0);
  EXPECT_EQ(cause.kind, CauseKind::kWorkload);
  EXPECT_EQ(cause.confidence, Confidence::kLow);
  EXPECT_TRUE(has(cause.advice, "record_shapes=True"));
}

TEST(WithoutShapes, ConversionsAroundAConvolutionAreItsLayout) {
  const auto convolve = [](bool converts) {
    return [converts](EagerLoop& loop, int /*step*/) {
      loop.in_operator("aten::conv2d", [&] {
        if (converts) loop.launch({"aten::cudnn_convolution", "", 1ms, "nchwToNhwcKernel"});
        loop.launch({"aten::cudnn_convolution", "", 2ms, "xmma_fprop"});
      });
    };
  };
  EXPECT_TRUE(has(causes_after(convolve(true), convolve(false)).at(0).advice, "channels_last"));
}

}  // namespace
}  // namespace laptime::test
