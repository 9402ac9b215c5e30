// The categories and types of the kernels of servers and their libraries.
#include "laptime/model/trace/kernel_name.h"
#include "laptime/model/trace/kernel_table.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

void expect_category(Category category, const Strings& names) {
  for (const std::string& name : names) {
    EXPECT_EQ(std::string(name_of(KernelTable().classify(name))), name_of(category)) << name;
  }
}

TEST(ServerKernels, Communication) {
  expect_category(
      Category::kComm,
      {"void deep_ep::legacy::internode_ll::dispatch<true, false, 7168>(void*)",
       "void deep_ep::elastic::combine_reduce_epilogue_impl<8>(void*)",
       "_ZN7deep_ep9intranode7combineI13__nv_bfloat16Li8EEEvPT_",
       "void dpsk::ep::internode::cached_notify<false>(int)", "EpDispatchIntraNodeKernel_bf16.kd",
       "void mori::moe::EpCombineLowLatencyAsyncSendCopy<float>(int)",
       "void (anonymous namespace)::dispatchKernel<10u, true, true>(int*)",
       "void tensorrt_llm::kernels::moe_alltoall::moeA2ADispatchKernel<8>(int*)",
       "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(int)",
       "void flashinfer::comm::pcie_ipc::ipc_rsag_push_param_kernel<half>(int)",
       "void quickreduce::allreduce_prototype_twoshot<half>(int)",
       "void sglang::all_reduce_1shot_push_kernel<half>(int)",
       "void vllm::mnnvl_multimem_barrier_kernel<8>(int)",
       "void aiter::ar_gfx1250_naive_unroll4<half>(int)",
       "_ZN5aiterL26cross_device_reduce_2stageIDF16bLi8EEEvPv",
       "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(int)",
       "kuserbuffers_pushsend(int*)"});
}

TEST(ServerKernels, Gemms) {
  expect_category(
      Category::kGemm,
      {"fused_moe_kernel", "fused_moe_kernel_gptq_awq", "_fused_moe_lora_one_shot_kernel",
       "_w8a8_triton_block_scaled_mm", "_lora_shrink_kernel",
       "void marlin_moe_wna16::Marlin<half, 256>(int4 const*)",
       "_ZN5aiter45fmoe_bf16_blockscaleFp8_g1u1_vs_silu_1tg_32x256E",
       "void ck::kernel_moe_gemm<ck::GridwiseMoeGemm<float> >(int)",
       "void ck_tile::kentry<2, ck_tile::MoeFlatmmKernel<float> >(int)",
       "void deep_gemm::sm90_fp8_gemm_1d2d_impl<128u>(float*)",
       "void deep_gemm::sm100_tf32_hc_prenorm_gemm_impl<24u>(float*)",
       "void deep_gemm::sm100_fp8_fp4_mega_moe_impl<8u>(void*)",
       "void cutlass::device_kernel<cutlass::gemm::GemmUniversal<DispatchPolicy, Combine> >(int)",
       "bmm_Bfloat16_E4m3E4m3_Fp32_t128x8x128", "bgemm_kernel",
       "Cijk_SB_BiasS_HAS_ScaleAlphaVec_PostGSU4_VW4",
       "void cublasLt::splitKreduce_kernel<32, 16, int, float>(int)",
       "void cutlass::Kernel<cutlass::reduction::kernel::ReduceSplitK<float> >(int)"});
}

TEST(ServerKernels, Attention) {
  expect_category(
      Category::kAttention,
      {"void cutlass::device_kernel<flash::FlashAttnFwdCombine<float> >(int)",
       "void flash::prepare_varlen_num_blocks_kernel<1, true>(int)",
       "kernel_cutlass_kernel_flash_attncuteflash_fwd_sm100_0",
       "void smxx::decode::flash_fwd_mla_combine_kernel<half>(int)",
       "void flashinfer::BatchPrefillWithPagedKVCacheKernel<int>(int)",
       "void flashinfer::PrefillWithKVCacheKernel<int>(int)",
       "void flashinfer::PersistentVariableLengthMergeStatesKernel<8u>(int)",
       "void vllm::paged_attention_v2_reduce_kernel<float>(int)",
       "void deep_gemm::sm90_fp8_paged_mqa_logits<1u>(int)",
       "aiter::pa_bf16_pertokenFp8_gqa8_2tg_4w",
       "void cudnn::fusion::convert_dq_to_16bits<true>(int)",
       "void transformer_engine::context_parallel::thd_lse_kernel<true>(int)", "_fwd_kernel",
       "_fwd_grouped_kernel_stage1_rope", "reduce_segments", "merge_state_kernel",
       "chunk_gated_delta_rule_fwd_kernel_h_blockdim64", "triton_tem_fused_flex_attention_0"});
}

TEST(ServerKernels, RoutingIsAReduction) {
  expect_category(
      Category::kReduction,
      {"void vllm::moe::moe_align_block_size_kernel<int>(int)",
       "void vllm::moe::count_and_sort_expert_tokens_kernel<int>(int)",
       "void vllm::moe::topkGating<8>(int)", "void vllm::moe::moe_sum_kernel<half>(int)",
       "void ck_tile::kentry<2, ck_tile::MoeSortingKernel<int> >(int)",
       "void moe::dev::finalize::finalizeKernel<int>(int)", "_combined_routing_compute",
       "void flashinfer::sampling::TopPRenormProbKernel<1024u>(float*)"});
}

TEST(ServerKernels, AWordOfAnotherCategoryDoesNotMislead) {
  expect_category(Category::kElementwise,
                  {"void cuda::batched_transpose<512, 128>(unsigned char const*)",
                   "void deep_gemm::transpose_fp32<512u>(float*)",
                   "void fbgemm_gpu::permute_2D_data_kernel<false>(int)",
                   "void vllm::silu_mul_fp8_quant_deep_gemm_kernel<8>(int)",
                   "void vllm::concat_and_cache_mla_kernel<half>(int)",
                   "void transformer_engine::HadamardTransformKernel<half>(int)",
                   "void transformer_engine::dispatch::fp8::cast_fp8_2D_kernel<half>(int)",
                   "void transformer_engine::detail::row_col_rht_gemm_device<half>(int)",
                   "_fwd_kernel_ep_scatter_1", "deepep_permute_triton_kernel",
                   "triton_poi_fused_clone_flex_attention_3"});
  expect_category(Category::kNorm, {"_grouped_gemma_rmsnorm_kernel"});
  expect_category(Category::kOther, {"_combine_kernel", "gemma_router", "fbgemm_gpu::unheard_of"});
  // MIOpen's own, which change the layout around a convolution.
  expect_category(Category::kConvolution, {"batched_transpose_32x32_half"});
}

TEST(DtypeInName, OfASplitKHelperIsUnknown) {
  for (const char* name :
       {"Cijk_SB_BiasS_HAS_ScaleAlphaVec_PostGSU4_VW4", "Cijk_SB_BiasS",
        "void cublasLt::splitKreduce_kernel<32, 16, int, float>(int)",
        "void cutlass::Kernel<cutlass::reduction::kernel::ReduceSplitK<float>>"}) {
    EXPECT_EQ(dtype_in_name(name), "") << name;
  }
  EXPECT_EQ(dtype_in_name("Cijk_Alik_Bljk_SB_MT64x64x16"), "fp32");
}

TEST(DtypeInName, IsTheNarrowestThatItComputesIn) {
  EXPECT_EQ(dtype_in_name("nvjet_sm90_qqtst_128x128_128x6"), "fp8_e4m3");
  EXPECT_EQ(dtype_in_name("gemm<cutlass::float_e2m1_t, cutlass::float_ue4m3_t>"), "fp4");
  EXPECT_EQ(dtype_in_name("paged_attention<__hip_bfloat16, (vllm::Fp8KVCacheDataType)0>"), "bf16");
}

}  // namespace
}  // namespace laptime::test
