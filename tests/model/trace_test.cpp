#include "laptime/model/trace/kernel_name.h"
#include "laptime/model/trace/kernel_table.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

TEST(KernelTable, TellsCategoriesAcrossVendors) {
  const std::vector<std::pair<std::string, Strings>> cases{
      {"comm",
       {"ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
        "rccl_main_kernel", "mscclKernel_Sum_half_Simple", "aiter::allgather_vec<float>(int)",
        "void vllm::cross_device_reduce_2stage<half, 8>(int)", "hccl::all_reduce",
        "void (anonymous namespace)::two_shot_all_reduce_kernel<float, 16>(float*)",
        "void deep_ep::intranode::dispatch<8>(int4*)", "_ZN5aiter21cross_device_reduce_1IfEEvv"}},
      {"copy", {"__amd_rocclr_copyBuffer", "__amd_rocclr_copyBuffer.kd"}},
      {"gemm",
       {"nvjet_tst_64x64_64x16_2x1_v_bz_TNT", "Cijk_Alik_Bljk_BBS_BH_MT128x144x64_MI16x16x1",
        "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64>(Params)",
        "triton_tem_fused_mm_3"}},
      {"attention", {"attn_fwd", "fmhaSm100aKernel_Causal", "void flash::flash_fwd_kernel<T>(P)"}},
      {"convolution", {"sm90_xmma_fprop_implicit_gemm_bf16", "igemm_wrw_gtcx3_nhwc_bf16"}},
      {"norm", {"void vllm::rms_norm_kernel<half>(int)", "triton_red_fused_native_layer_norm_2"}},
      {"reduction", {"void softmax_warp_forward<float, WarpAllReduce<float> >(float*)"}},
      {"elementwise",
       {"__amd_rocclr_fillBufferAligned", "triton_poi_fused_all_reduce_add_1",
        "small_gather_kernel",
        "void at::native::elementwise_kernel<128, at::native::normal_kernel>(int)"}},
      {"other", {"mystery", "void mystery<Block_all_to_all>(int)"}},
  };
  const KernelTable table;
  for (const auto& [category, names] : cases) {
    for (const std::string& name : names) {
      EXPECT_EQ(name_of(table.classify(name)), category) << name;
    }
  }
}

TEST(KernelTable, AUsersRulesComeFirst) {
  const KernelTable table("# ours\r\n\r\nComm\t^my_.*gemm \r\n");
  EXPECT_EQ(table.classify("my_ring_gemm"), Category::kComm);
  EXPECT_EQ(table.classify("their_gemm"), Category::kGemm);
}

TEST(KernelTable, ABadRuleIsNamedByLine) {
  EXPECT_TRUE(has(error_of([] { KernelTable("\nnetwork x"); }), "line 2: 'network' is not one of"));
  EXPECT_TRUE(has(error_of([] { KernelTable("comm ("); }), "line 1: missing )"));
  EXPECT_TRUE(has(error_of([] { KernelTable("comm"); }), "line 1: no pattern"));
}

TEST(KernelName, IsShortenedToWhatTellsItApart) {
  EXPECT_EQ(short_kernel_name("void at::native::vectorized_elementwise_kernel<4, "
                              "at::native::BinaryFunctor<float, at::MulFunctor<float> > >(int)"),
            "vectorized_elementwise_kernel<MulFunctor>");
  EXPECT_EQ(short_kernel_name("std::enable_if<((8)>(0)), void>::type vllm::norm<8>(int)"), "norm");
  EXPECT_EQ(short_kernel_name("Cijk_Ailk_Bljk_BBS_MT64x64x64_MI16x16_SN.kd"),
            "Cijk_Ailk_Bljk_BBS_MT64x64x64");
  EXPECT_EQ(short_kernel_name("_ZN2ck6kernelIDF16bEEv"), "kernel");
  EXPECT_EQ(short_kernel_name("Memcpy HtoD (Pinned -> Device)"), "Memcpy HtoD (Pinned -> Device)");
}

/// A first kernel of `length`, then `later` more, one every 100 µs.
Trace overlapping(Nanos length, int later, const std::string& first_name = "k") {
  TraceBuilder builder;
  builder.kernel(first_name, 0us, length);
  for (int i = 1; i <= later; ++i) builder.kernel("k", i * 100us, 50us);
  return builder.build();
}

TEST(Overrun, AKernelThatOutlastsThreeAndIsTenTimesUsualIsCut) {
  const Trace trace = overlapping(500us, 3);
  EXPECT_EQ(trace.work[0].length(), 100us);
  EXPECT_EQ(codes(trace.warnings), Strings{"stream-overrun"});
}

TEST(Overrun, SoIsAMemset) {
  TraceBuilder builder = TraceBuilder().memset(0us, 5s).memset(900us, 1us);
  for (int i = 1; i <= 3; ++i) builder.kernel("k", i * 100us, 50us);
  EXPECT_EQ(builder.build().work[0].length(), 100us);
}

TEST(Overrun, BothSignsAreNeeded) {
  EXPECT_EQ(overlapping(9000us, 2).work[0].length(), 9000us);
  EXPECT_EQ(overlapping(499us, 3).work[0].length(), 499us);
}

TEST(Overrun, AKernelThatRanOnceIsJudgedByTheOthers) {
  EXPECT_EQ(overlapping(9000us, 3, "once").work[0].length(), 100us);
}

TEST(Overrun, OtherStreamsAndKernelsThatAreAlwaysLongAreLeftAlone) {
  TraceBuilder builder;
  for (const Nanos start : {0us, 10000us}) {
    builder.stream(1).kernel("always", start, 9000us).stream(2).kernel("beside", start, 9000us);
    for (int i = 1; i <= 4; ++i) builder.stream(1).kernel("k", start + i * 100us, 50us);
  }
  EXPECT_EQ(codes(builder.build().warnings), Strings{});
}

TEST(Overrun, SeveralOfOneNameAreAllCut) {
  TraceBuilder builder;
  for (int i = 0; i < 8; ++i) builder.kernel("k", i * 100us, i < 4 ? 1s : 50us);
  const Trace trace = builder.build();
  for (const Work& work : trace.work) EXPECT_LE(work.length(), 100us);
}

TEST(MissingTimes, ADeviceWithNothingElseIsNotListed) {
  const std::string zero = R"({"ph":"X","cat":"kernel","name":"k","pid":0,"ts":0,"dur":0})";
  const Trace trace = TraceBuilder().raw(zero).device(1).kernel("k", 0us, 5us).build();
  ASSERT_EQ(trace.devices.size(), 1);
  EXPECT_EQ(trace.devices[0].index, 1);
  EXPECT_EQ(trace.work[0].device, DeviceId{0});
}

TEST(MissingTimes, AStartOfZeroIsBelievedOnlyNearTheOthers) {
  const std::string zero = R"({"ph":"X","cat":"kernel","name":"k","pid":0,"ts":0,"dur":5})";
  const Trace far = TraceBuilder().raw(zero).kernel("k", 0us, 5us).build();
  EXPECT_EQ(far.work.size(), 1);
  EXPECT_EQ(codes(far.warnings), Strings{"missing-times"});
  const Trace near = TraceBuilder()
                         .raw(zero)
                         .raw(R"({"ph":"X","cat":"kernel","name":"k","pid":0,"ts":9,"dur":5})")
                         .build();
  EXPECT_EQ(near.work.size(), 2);
  EXPECT_EQ(codes(near.warnings), Strings{});
}

}  // namespace
}  // namespace laptime::test
