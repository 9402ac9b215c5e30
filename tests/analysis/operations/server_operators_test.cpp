// The GEMMs, experts and norms of vLLM, SGLang, AITER and Transformer Engine.
#include "analysis/operations/operator_calls.h"
#include "laptime/analysis/operations/operation.h"
#include "support/files.h"

namespace laptime::test {
namespace {

TEST(Linear, HasOneShapeHoweverItsWeightIsStored) {
  const std::vector<std::pair<std::string, OperatorCall>> calls{
      {"_C::cutlass_scaled_mm", {{0, bf16({8, 32})}, {1, fp8({8, 64})}, {2, fp8({64, 32})}}},
      {"aiter::gemm_a8w8_blockscale_ck", {{0, fp8({8, 64})}, {1, fp8({32, 64})}}},
      {"aiter::gemm_a8w8_bpreshuffle", {{0, fp8({8, 64})}, {1, fp8({2, 1024})}}},
      {"aiter::gemm_a4w4", {{0, uint8({8, 32})}, {1, uint8({32, 32})}}},
      {"vllm::rocm_unquantized_gemm", {{0, bf16({2, 4, 64})}, {1, bf16({32, 64})}}},
      {"_rocm_C::wvSplitK", {{0, bf16({32, 64})}, {1, bf16({8, 64})}}},
      {"_C::awq_gemm", {{0, bf16({8, 64})}, {1, int32({64, 4})}}},
      {"_C::machete_mm", {{0, bf16({8, 64})}, {1, int32({8, 32})}}},
      {"_C::marlin_gemm",
       {{0, bf16({8, 64})},
        {2, int32({4, 64})},
        {9, scalar("8")},
        {10, scalar("32")},
        {11, scalar("64")}}},
  };
  for (const auto& [name, call] : calls) {
    const Line line = line_of_call(name, call);
    EXPECT_EQ(line.key.shapes, (Shapes{{1, 8, 32, 64}})) << name;
    EXPECT_EQ(line.cost.flops, 2 * 8 * 32 * 64) << name;
  }
}

TEST(Linear, IsOfTheTypeThatItMultipliesIn) {
  const Line weight_only = line_of_call("_C::awq_gemm", {{0, bf16({8, 64})}, {1, int32({64, 4})}});
  EXPECT_EQ(weight_only.key.dtype, "bf16");
  EXPECT_EQ(weight_only.cost.bytes, 2 * 8 * 64 + 64 * 16 + 2 * 8 * 32);
  const OperatorCall cast_inside{{0, bf16({8, 64})}, {1, fp8({32, 64})}};
  EXPECT_EQ(line_of_call("vllm::flashinfer_fp8_blockscale_gemm", cast_inside).key.dtype,
            "fp8_e4m3");
}

TEST(Linear, HasNoCostIfItsOperandsDoNotFit) {
  EXPECT_EQ(line_of_call("aiter::gemm_a16w16", {{0, bf16({8, 64})}, {1, bf16({5, 7})}}).cost,
            Cost{});
  EXPECT_EQ(line_of_call("aiter::gemm_a16w16", {{0, bf16({8, 0})}, {1, bf16({5, 0})}}).cost,
            Cost{});
}

TEST(Linear, CountsOnceWhenItCallsAnother) {
  const std::string args = recorded({{0, bf16({8, 64})}, {1, bf16({32, 64})}});
  TraceBuilder trace;
  trace.op("vllm::rocm_unquantized_gemm", 0us, 9us, args).op("aiter::gemm_a16w16", 1us, 3us, args);
  trace.launch(2us).kernel("gemm", 10us, 90us).launch(6us).kernel("splitk_reduce", 100us, 10us);
  const Line line = line_of(trace.job(), "vllm::rocm_unquantized_gemm");
  EXPECT_EQ(line.time, 100us);
  EXPECT_EQ(line.calls, 1);
}

/// Each of `tokens` chooses two of four experts, which take 64 values to 2 * 16 and 16 back to 64.
OperatorCall expert_layer(std::int64_t tokens, OperatorCall call = {}) {
  call.insert({{0, bf16({tokens, 64})},
               {1, bf16({4, 32, 64})},
               {2, bf16({4, 64, 16})},
               {3, {"float", {tokens, 2}}},
               {4, int32({tokens, 2})}});
  return call;
}

constexpr double kTokenFlops = 2.0 * 2 * (32 * 64 + 64 * 16);

TEST(Experts, TheirCostGoesToTheirGemmsAlone) {
  TraceBuilder trace;
  trace.op("vllm::fused_experts", 0us, 9us, recorded(expert_layer(8)));
  trace.launch(1us).kernel("void vllm::moe::moe_align_block_size_kernel<int>(int)", 10us, 5us);
  trace.launch(2us).kernel("fused_moe_kernel", 15us, 60us);
  trace.launch(3us).kernel("void vllm::act_and_mul_kernel<float>(int)", 75us, 7us);
  trace.launch(4us).kernel("fused_moe_kernel", 82us, 30us);
  const Job job = trace.job();
  const Line experts = line_of(job, "fused_moe");
  EXPECT_EQ(experts.time, 90us);
  EXPECT_EQ(experts.calls, 1);
  EXPECT_EQ(experts.cost, (Cost{8 * kTokenFlops, 2 * (2 * 8 * 64 + 4 * 48 * 64)}));
  EXPECT_EQ(line_of(job, "moe_align_block_size_kernel").key.category, Category::kReduction);
  EXPECT_EQ(line_of(job, "act_and_mul_kernel").cost, Cost{});
}

TEST(Experts, PackedWeightsHaveTheSameFlops) {
  const OperatorCall call = expert_layer(8, {{1, uint8({4, 32, 32})}, {2, uint8({4, 64, 8})}});
  EXPECT_EQ(line_of_call("aiter::fused_moe_", call).cost.flops, 8 * kTokenFlops);
}

TEST(Experts, AFewTokensReadAnUnknownShareOfTheWeights) {
  EXPECT_EQ(line_of_call("vllm::fused_experts", expert_layer(1)).cost,
            (Cost{kTokenFlops, std::nullopt}));
}

TEST(Experts, HaveNoCostIfSomeAreOnOtherDevices) {
  const Line mapped = line_of_call("vllm::fused_experts", expert_layer(8, {{14, int32({32})}}));
  EXPECT_EQ(mapped.cost, Cost{});
  EXPECT_EQ(mapped.key.variant, "4 experts, routing unknown");
  const auto filtered = [](const char* flag) {
    return line_of_call("sglang::inplace_fused_experts", expert_layer(8, {{25, scalar(flag)}}));
  };
  EXPECT_EQ(filtered("True").cost, Cost{});
  EXPECT_EQ(filtered("False").cost.flops, 8 * kTokenFlops);
}

TEST(Experts, MarlinsPaddingTellsWhetherAllAreHere) {
  const auto among = [](std::int64_t all_experts) {
    return line_of_call("_moe_C::moe_wna16_marlin_gemm", {{0, bf16({20, 64})},
                                                          {2, int32({4, 4, 64})},
                                                          {8, int32({40 + all_experts * 15})},
                                                          {12, scalar("16")},
                                                          {13, scalar("2")},
                                                          {14, scalar("False")},
                                                          {15, scalar("1125899907892224")},
                                                          {16, scalar("20")},
                                                          {17, scalar("32")},
                                                          {18, scalar("64")}});
  };
  EXPECT_EQ(among(4).cost.flops, 2 * 40 * 32 * 64);
  EXPECT_EQ(among(8).cost, Cost{});
}

TEST(Experts, TheirExchangeIsExposedCommunication) {
  const Job job = read_job(source_path("tests/data/cases/expert-all-to-all-as-compute/t.json"));
  EXPECT_EQ(line_of(job, "dispatch").key.category, Category::kComm);
  EXPECT_EQ(line_of(job, "combine").key.category, Category::kComm);
  EXPECT_EQ(time_of(job, "dispatch") + time_of(job, "combine"), 700us);
  EXPECT_EQ(line_of(job, "batched_transpose").key.category, Category::kElementwise);
}

TEST(Experts, TheirExchangeIsNoSendOrReduce) {
  EXPECT_EQ(collective_name("EpDispatchLowLatencyAsyncSendTransfer_bf16"), "dispatch");
  EXPECT_EQ(collective_name("combine_reduce_epilogue_impl"), "combine");
}

TEST(ServerOperator, MovesEachOfItsTensors) {
  const OperatorCall norm{{0, bf16({4, 8})}, {1, bf16({4, 8})}, {2, bf16({8})}};
  EXPECT_EQ(line_of_call("_C::rms_norm", norm).cost.bytes, 2 * (2 * 32 + 8));
  EXPECT_EQ(line_of_call("_C::fused_add_rms_norm", norm).cost.bytes, 2 * (4 * 32 + 8));
  EXPECT_EQ(line_of_call("sgl_kernel::silu_and_mul", {{0, bf16({4, 8})}, {1, bf16({4, 16})}}).cost,
            (Cost{32, 2 * 96}));
}

TEST(CustomOperator, HasTheTypeOfItsDataOrOfItsQuantisedGemm) {
  EXPECT_EQ(line_of_call("my::rotate", {{0, int32({4})}, {1, bf16({4, 8})}}).key.dtype, "bf16");
  const OperatorCall layer{{0, bf16({32, 64})}, {1, bf16({8, 64})}};
  EXPECT_EQ(line_of_call("_Linear", layer, "nvjet_sm90_qqtst_128x128").key.dtype, "fp8_e4m3");
  EXPECT_EQ(line_of_call("_Linear", layer, "cast_fp8_2D_kernel").key.dtype, "bf16");
}

}  // namespace
}  // namespace laptime::test
