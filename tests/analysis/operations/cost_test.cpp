// Cost models, against figures worked out from each operation's definition.
#include "support/checks.h"

namespace laptime::test {
namespace {

Line run(const std::string& name, const std::string& args, const std::string& kernel = "k") {
  const Job job =
      TraceBuilder().op(name, 0us, 5us, args).launch(1us).kernel(kernel, 2us, 100us).job();
  return job.ledger.lines.at(0);
}

Cost cost(const std::string& name, const Shapes& tensors, const Strings& scalars = {}) {
  return run("aten::" + name, inputs(tensors, "c10::BFloat16", scalars)).cost;
}

TEST(Cost, OfProducts) {
  EXPECT_EQ(cost("mm", {{2, 3}, {3, 5}}), (Cost{60, 2 * (6 + 15 + 10)}));
  EXPECT_EQ(cost("addmm", {{5}, {2, 3}, {3, 5}}), (Cost{70, 2 * (5 + 6 + 15 + 10)}));
  EXPECT_EQ(cost("bmm", {{4, 2, 3}, {4, 3, 5}}), (Cost{240, 8 * (6 + 15 + 10)}));
  EXPECT_EQ(run("aten::_scaled_mm", inputs({{2, 3}, {3, 5}}, "c10::Float8_e4m3fn")).cost,
            (Cost{60, 6 + 15 + 2 * 10}));
}

TEST(Cost, OfGroupedProducts) {
  // 16 rows are shared among four experts; then 8 are summed into four gradients.
  EXPECT_EQ(cost("_grouped_mm", {{16, 3}, {4, 3, 5}, {4}}), (Cost{480, 2 * (48 + 60 + 80)}));
  EXPECT_EQ(cost("_grouped_mm", {{3, 8}, {8, 5}, {4}}), (Cost{240, 2 * (24 + 40 + 60)}));
}

TEST(Cost, OfAFewRowsAmongManyGroupsHasNoBytes) {
  EXPECT_EQ(cost("_grouped_mm", {{8, 3}, {128, 3, 5}, {128}}), (Cost{240, std::nullopt}));
}

TEST(Cost, OfASummedBatchHasOneResult) {
  EXPECT_EQ(cost("addbmm", {{2, 5}, {4, 2, 3}, {4, 3, 5}}).bytes, 2 * (10 + 24 + 60 + 10));
}

TEST(Cost, OfAttention) {
  const Shape query{2, 8, 16, 4};  // 1,024 elements
  const Shape shared{2, 2, 16, 4};
  const auto attention = [&](const Shape& keys, const char* causal) {
    return cost("scaled_dot_product_attention", {query, keys, keys}, {"", "0.", causal});
  };
  EXPECT_EQ(attention(query, "False"), (Cost{4 * 1024 * 16, 2 * 4 * 1024}));
  EXPECT_EQ(attention(query, "True").flops, 2 * 1024 * 16);
  EXPECT_EQ(attention(shared, "False"), (Cost{4 * 1024 * 16, 2 * (2048 + 512)}));
  EXPECT_EQ(attention({2, 8, 64, 4}, "False").flops, 4 * 1024 * 64);
  EXPECT_EQ(attention(query, "").flops, std::nullopt);
  EXPECT_EQ(cost("_scaled_dot_product_flash_attention_for_cpu_backward",
                 {query, query, query, query, query, {}}, {"0.", "False"}),
            (Cost{10 * 1024 * 16, 2 * 8 * 1024}));
}

TEST(Cost, OfConvolutions) {
  const auto settings = [](const char* stride, const char* padding, const char* transposed,
                           const char* groups) {
    return Strings{stride, padding, "[1]", transposed, "[0]", groups};
  };
  // 10 positions, padded by 1, under a filter of 3 at stride 2, give 5.
  EXPECT_EQ(cost("convolution", {{1, 4, 10}, {6, 4, 3}, {6}}, settings("[2]", "[1]", "False", "1")),
            (Cost{2 * 30 * 12, 2 * (40 + 72 + 30)}));
  EXPECT_EQ(cost("convolution", {{1, 4, 8, 8}, {4, 1, 3, 3}, {}},
                 settings("[1, 1]", "[0, 0]", "False", "4"))
                .flops,
            2 * (4 * 36) * 9);
  EXPECT_EQ(cost("convolution", {{1, 4, 5, 5}, {4, 6, 2, 2}, {}},
                 settings("[2, 2]", "[0, 0]", "True", "1")),
            (Cost{2 * 100 * 24, 2 * (100 + 96 + 600)}));
}

TEST(Cost, OfAConvolutionsBackwardHonoursItsMask) {
  const auto backward = [](const char* mask) {
    return cost("convolution_backward", {{1, 6, 5}, {1, 4, 10}, {6, 4, 3}},
                {"[6]", "[2]", "[1]", "[1]", "False", "[0]", "1", mask});
  };
  EXPECT_EQ(backward("[True, True, False]"), (Cost{2 * 720, 2 * (30 + 2 * 112)}));
  EXPECT_EQ(backward("[False, True, True]"), (Cost{720, 2 * (30 + 112)}));
}

TEST(Cost, OfStreamingOperators) {
  EXPECT_EQ(cost("add", {{4, 1, 8}, {5, 8}}), (Cost{160, 2 * (32 + 40 + 160)}));
  EXPECT_EQ(cost("gt", {{10}}).bytes, 30);
  EXPECT_EQ(cost("fill_", {{10}}), (Cost{0, 20}));
  EXPECT_EQ(cost("copy_", {{10}, {10}}), (Cost{0, 40}));
  EXPECT_EQ(cost("sum", {{4, 8}}, {"[-1]"}), (Cost{32, 2 * 36}));
  EXPECT_EQ(cost("_softmax", {{4, 8}}, {"1", "True"}).bytes, 32 * 6);
  EXPECT_EQ(cost("native_layer_norm", {{4, 8}, {}, {8}, {8}}).bytes, 2 * (64 + 16));
  EXPECT_EQ(cost("index_select", {{1000, 8}, {}, {3}}).bytes, 2 * 3 + 2 * 2 * 24);
  EXPECT_EQ(cost("embedding_dense_backward", {{3, 8}, {3}}, {"1000"}).bytes, 2 * (27 + 8000));
}

TEST(Cost, ABroadcastInputIsReadOnce) {
  const std::string args = inputs({{4, 8}, {4, 8}}) + R"(, "Input Strides": [[8, 1], [0, 1]])";
  EXPECT_EQ(run("aten::mul", args).cost.bytes, 2 * (32 + 8 + 32));
}

TEST(Cost, OfListsTakesTheTypeFromTheKernel) {
  const std::string list = R"("Input Dims": [[[2, 3], [4]]], "Input type": ["TensorList"])";
  EXPECT_EQ(run("aten::cat", list, "CatArrayBatchedCopy<OpaqueType<2u>, 3>").cost, (Cost{0, 40}));
  EXPECT_EQ(run("aten::_fused_adamw_", list, "multi_tensor_apply_kernel<Adam<float>>").cost.bytes,
            7 * 40);
  EXPECT_EQ(run("aten::cat", list).cost, Cost{});
}

TEST(Cost, WhatATraceDoesNotTellIsUnknown) {
  EXPECT_EQ(run("triton_poi_fused_add_0", inputs({{10}, {10}})).cost, (Cost{std::nullopt, 40}));
  EXPECT_EQ(run("aten::mm", "").cost, Cost{});
  EXPECT_EQ(run("my::op", inputs({{10}})).cost, Cost{});
  EXPECT_EQ(cost("index_put_", {{10}}), Cost{});
}

TEST(Layout, IsToldFromStrides) {
  const auto layout = [](const std::string& strides) {
    const std::string args = inputs({{2, 3, 4, 5}}) + R"(, "Input Strides": [[)" + strides + "]]";
    return run("aten::relu", args).layouts.at(0).name;
  };
  EXPECT_EQ(layout("60, 20, 5, 1"), "contiguous");
  EXPECT_EQ(layout("60, 1, 15, 3"), "channels-last");
  EXPECT_EQ(layout("60, 20, 1, 4"), "transposed");
  EXPECT_EQ(layout("60, 5, 15, 1"), "permuted");
  EXPECT_EQ(layout("120, 40, 10, 2"), "strided");
}

}  // namespace
}  // namespace laptime::test
