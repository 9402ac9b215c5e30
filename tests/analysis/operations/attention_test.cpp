// The cost of attention, for each way in which a back end states its mask and its sequences.
#include "analysis/operations/operator_calls.h"
#include "laptime/analysis/operations/attention_mask.h"
#include "support/files.h"

namespace laptime::test {
namespace {

Line attention_case(const std::string& name) {
  return line_of(read_job(source_path("tests/data/cases/attention/" + name + ".json")),
                 "attention");
}

/// Two heads of width 4, so a pair of a query and a key is 32 FLOPs.
constexpr double kPairFlops = 32;

/// FlashAttention 2 on packed sequences.
Line packed_attention(std::int64_t queries, std::int64_t keys, std::int64_t sequences,
                      const std::string& max_queries, const std::string& max_keys,
                      OperatorCall call = {}) {
  call.insert({{0, bf16({queries, 2, 4})},
               {1, bf16({keys, 2, 4})},
               {2, bf16({keys, 2, 4})},
               {3, int32({sequences + 1})},
               {4, int32({sequences + 1})},
               {5, scalar(max_queries)},
               {6, scalar(max_keys)},
               {9, scalar("False")},
               {10, scalar("-1")},
               {11, scalar("-1")}});
  return line_of_call("flash_attn::_flash_attn_varlen_forward", call);
}

/// Adds a query of 8 tokens, and keys and values of 32, from `first`.
OperatorCall with_dense_tensors(std::size_t first, OperatorCall call) {
  call.insert({{first, bf16({1, 8, 2, 4})},
               {first + 1, bf16({1, 32, 2, 4})},
               {first + 2, bf16({1, 32, 2, 4})}});
  return call;
}

OperatorCall causal_from(std::size_t position) {
  return {{position, scalar("True")}, {position + 1, scalar("-1")}, {position + 2, scalar("-1")}};
}

TEST(Attention, OfEachCase) {
  constexpr double kWidths = 4.0 * 32 * 128;
  EXPECT_EQ(attention_case("lower-right").cost.flops, 4 * kWidths * (512 * 8192 - 512.0 * 256));
  EXPECT_EQ(attention_case("window-4096").cost.flops, kWidths * (32768 * 4096 - 4096.0 * 2048));
  EXPECT_EQ(attention_case("window-4096").key.variant, "causal, window 4096");
  EXPECT_EQ(attention_case("window-none").cost.flops, kWidths * 32768 * 16384);
  EXPECT_EQ(attention_case("fa3").cost.flops, 2 * kWidths * 8192 * 4096);
  EXPECT_EQ(attention_case("aiter-varlen").cost.flops, 2 * kWidths * 8192 * 4096);
  const Line paged = attention_case("paged");
  EXPECT_EQ(paged.cost, Cost{});
  EXPECT_EQ(paged.key.variant, "paged");
  EXPECT_EQ(paged.key.shapes, (Shapes{{1, 32, 8192, 128}}));
}

/// The pairs whose key is at most `left` before its query's own, and at most `right` after.
double counted_pairs(int queries, int keys, int diagonal, int left, int right) {
  double pairs = 0;
  for (int query = 0; query < queries; ++query) {
    const int first = left < 0 ? 0 : std::max(query + diagonal - left, 0);
    const int last = right < 0 ? keys - 1 : std::min(query + diagonal + right, keys - 1);
    pairs += std::max(last - first + 1, 0);
  }
  return pairs;
}

TEST(Attention, AMasksAreaIsItsPairsLessAtMostOneForEachQuery) {
  for (const auto& [queries, keys] : {std::pair(40, 40), {10, 90}, {90, 10}, {1, 50}}) {
    for (const auto& [left, right] : {std::pair(-1, 0), {7, 0}, {7, 3}, {7, -1}, {500, 500}}) {
      for (const bool to_last_key : {false, true}) {
        AttentionMask mask = flash_mask(false, left, right);
        mask.to_last_key = to_last_key;
        const int diagonal = to_last_key ? keys - queries : 0;
        const double counted = counted_pairs(queries, keys, diagonal, left, right);
        EXPECT_LE(mask.pairs(queries, keys), counted);
        EXPECT_GE(mask.pairs(queries, keys), counted - queries);
      }
    }
  }
}

TEST(Attention, KeysOutsideTheWindowAreNotRead) {
  const OperatorCall window{{5, scalar("True")}, {6, scalar("4")}, {7, scalar("-1")}};
  EXPECT_EQ(line_of_call("flash_attn::_flash_attn_forward", with_dense_tensors(0, window)).cost,
            (Cost{kPairFlops * 8 * 4, 2 * 8 * (8 + 12 + 12 + 8)}));
}

TEST(Attention, EveryPortOfFlashAttentionEndsItsMaskAtTheLastKey) {
  constexpr double kForward = kPairFlops * (8 * 32 - 32);
  for (const auto& [name, causal] : std::map<std::string, std::size_t>{
           {"flash_attn_3::fwd", 24}, {"aiter::mha_fwd", 5}, {"aiter::fmha_v3_fwd", 5}}) {
    EXPECT_EQ(line_of_call(name, with_dense_tensors(0, causal_from(causal))).cost.flops, kForward);
  }
  for (const auto& [name, causal] :
       std::map<std::string, std::size_t>{{"flash_attn::_flash_attn_backward", 11},
                                          {"flash_attn_3::_flash_attn_backward", 16},
                                          {"flash_attn_3::bwd", 16},
                                          {"aiter::mha_bwd", 8},
                                          {"aiter::fmha_v3_bwd", 8}}) {
    const Line line = line_of_call(name, with_dense_tensors(1, causal_from(causal)));
    EXPECT_EQ(line.key.operation, "attention_backward");
    EXPECT_EQ(line.cost.flops, 2.5 * kForward) << name;
  }
}

TEST(Attention, PackedBackwardOperatorsHaveTheirOwnOrders) {
  struct Schema {
    const char* name;
    std::size_t offsets, longest, causal;
  };
  for (const Schema& schema : {Schema{"flash_attn::_flash_attn_varlen_backward", 9, 11, 15},
                               {"flash_attn_3::_flash_attn_backward", 6, 10, 16},
                               {"flash_attn_3::bwd", 9, 13, 16},
                               {"aiter::mha_varlen_bwd", 6, 8, 13},
                               {"aiter::fmha_v3_varlen_bwd", 6, 8, 13}}) {
    OperatorCall call = causal_from(schema.causal);
    for (std::size_t position = 0; position < 5; ++position) call[position] = bf16({20, 2, 4});
    call[schema.offsets] = call[schema.offsets + 1] = int32({3});
    call[schema.longest] = call[schema.longest + 1] = scalar("10");
    EXPECT_EQ(line_of_call(schema.name, call).cost.flops, 2.5 * kPairFlops * 100) << schema.name;
  }
}

TEST(Attention, PyTorchsOverloadForFp8HasItsFlagLater) {
  const Line line =
      line_of_call("aten::_scaled_dot_product_flash_attention", {{0, fp8({1, 2, 8, 4})},
                                                                 {1, fp8({1, 2, 8, 4})},
                                                                 {2, fp8({1, 2, 8, 4})},
                                                                 {7, scalar("True")}});
  EXPECT_EQ(line.cost.flops, kPairFlops * 32);
}

TEST(Attention, TheEfficientBackEndsWindowCountsAQuerysOwnKey) {
  const OperatorCall call = with_dense_tensors(0, {{9, scalar("2")}, {13, scalar("5")}});
  EXPECT_EQ(line_of_call("aten::_efficient_attention_forward", call).key.variant,
            "causal, window 4");
}

TEST(Attention, EvenSequencesAreExactAndUnevenOnesALowerBound) {
  const Line even = packed_attention(20, 60, 2, "10", "30");
  EXPECT_EQ(even.cost.flops, kPairFlops * 2 * 10 * 30);
  EXPECT_EQ(even.key.variant, "packed");
  // The stated maximum need not be reached, so these could be three sequences of 8.
  const Line uneven = packed_attention(24, 24, 3, "20", "20");
  EXPECT_EQ(uneven.cost.flops, kPairFlops * 3 * 64);
  EXPECT_EQ(uneven.key.variant, "packed, lower bound");
}

TEST(Attention, HasNoCostWhereTheLengthsCouldBeAnything) {
  const Line unlike = packed_attention(24, 90, 3, "20", "80");
  const Line padded = packed_attention(100, 100, 2, "10", "10");
  const Line partly_used = packed_attention(20, 20, 2, "10", "10", {{17, int32({2})}});
  for (const Line& line : {unlike, padded, partly_used}) {
    EXPECT_EQ(line.cost, Cost{});
    EXPECT_EQ(line.key.variant, "lengths unknown");
  }
}

TEST(Attention, ABatchWithItsHeadsFirstIsDenseEvenWithOffsets) {
  const Input tensor = bf16({3, 2, 8, 4});
  const OperatorCall call{{1, tensor},     {2, tensor},     {3, tensor},
                          {6, int32({4})}, {7, int32({4})}, {11, scalar("False")}};
  EXPECT_EQ(line_of_call("aten::_scaled_dot_product_flash_attention_backward", call).cost.flops,
            2.5 * kPairFlops * 3 * 64);
}

TEST(Attention, ADenseCacheHasNoCost) {
  OperatorCall call = with_dense_tensors(0, causal_from(24));
  call[11] = int32({1});
  EXPECT_EQ(line_of_call("flash_attn_3::fwd", call).cost, Cost{});
}

TEST(Attention, ChunksAndASecondQueryLeaveTheFlopsUnknown) {
  OperatorCall chunked = with_dense_tensors(0, causal_from(24));
  OperatorCall latent = chunked;
  chunked[27] = scalar("16");
  latent[5] = bf16({1, 8, 2, 4});
  EXPECT_EQ(line_of_call("flash_attn_3::fwd", chunked).cost.flops, std::nullopt);
  EXPECT_EQ(line_of_call("flash_attn_3::fwd", latent).cost.flops, std::nullopt);
}

TEST(Attention, AServersOperatorShowsOnlyTheNewTokens) {
  const Line line = line_of_call("vllm::unified_attention_with_output",
                                 {{0, bf16({20, 2, 4})}, {1, bf16({20, 2, 4})}});
  EXPECT_EQ(line.cost, Cost{});
  EXPECT_EQ(line.key.variant, "paged");
}

TEST(Attention, TransformerEnginesHasShapesInEitherLayoutButNoCost) {
  for (const Shape& shape : {Shape{3, 16, 2, 4}, Shape{16, 3, 2, 4}}) {
    const Line line = line_of_call(
        "FusedAttnFunc",
        {{3, int32({4})}, {4, int32({4})}, {9, bf16(shape)}, {10, bf16(shape)}, {11, bf16(shape)}});
    EXPECT_EQ(line.key,
              (LineKey{{Category::kAttention, "attention", {{3, 2, 16, 4}}, "bf16", "mask unknown"},
                       Phase::kForward}));
    EXPECT_EQ(line.cost, Cost{});
  }
}

TEST(Attention, FlexIsToldByItsInputsWhateverInductorNamesIt) {
  const Input tensor = bf16({1, 2, 8, 4});
  const Line line = line_of_call("triton_tem_fused_0",
                                 {{0, tensor},
                                  {1, tensor},
                                  {2, tensor},
                                  {3, {"float", {1, 2, 8}}},
                                  {4, int32({1, 1, 2})},
                                  {5, int32({1, 1, 2, 2})}},
                                 "triton_tem_fused_0");
  EXPECT_EQ(line.key.category, Category::kAttention);
  EXPECT_EQ(line.cost, Cost{});
}

}  // namespace
}  // namespace laptime::test
