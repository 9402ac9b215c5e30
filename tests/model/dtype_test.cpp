#include "laptime/model/trace/dtype.h"

#include "laptime/base/json.h"
#include "laptime/measure/bench/axes.h"
#include "laptime/model/device_spec.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

TEST(StatedDtype, IsTheSameInEachSpelling) {
  for (const char* words : {"bf16", "BFloat16", "torch.bfloat16", "jax.numpy.bfloat16"}) {
    EXPECT_EQ(stated_dtype(words), "bf16");
  }
  EXPECT_EQ(stated_dtype("F32"), "fp32");
  for (const char* words : {"w4a16", "1.58-bit", "mixed prec."}) {
    EXPECT_EQ(stated_dtype(words), words);
  }
}

TEST(Dtypes, EachNameIsItsOwnSpellingEverywhere) {
  for (const DtypeInfo& info : kDtypes) {
    EXPECT_EQ(std::ranges::count(kDtypes, info.name, &DtypeInfo::name), 1) << info.name;
    EXPECT_EQ(dtype_from_pytorch(info.name), info.name);
    EXPECT_EQ(dtype_from_xla(info.name), info.name);
    EXPECT_EQ(stated_dtype(info.name), info.name);
    EXPECT_EQ(info.in_kernel.empty(), info.kernel_priority == 0) << info.name;
  }
}

TEST(Dtypes, FrameworksMeetInOneName) {
  EXPECT_EQ(dtype_from_pytorch("struct c10::Float8_e4m3fnuz"), "fp8_e4m3");
  EXPECT_EQ(dtype_from_xla("f8e4m3fn"), "fp8_e4m3");
  EXPECT_EQ(dtype_from_pytorch("long int"), "int64");
  EXPECT_EQ(dtype_from_xla("s64"), "int64");
  EXPECT_EQ(dtype_from_xla("f8e3m4"), "f8e3m4");
  EXPECT_EQ(dtype_from_pytorch(""), "");
}

TEST(Dtypes, OnlyAStoredTypeHasASize) {
  EXPECT_EQ(dtype_size("fp4"), 0.5);
  EXPECT_FALSE(dtype_size("tf32"));
  EXPECT_FALSE(dtype_size("unheard of"));
  EXPECT_TRUE(is_floating_point("bf16"));
  EXPECT_FALSE(is_floating_point("int8"));
}

TEST(Dtypes, AFamilySharesOnePeak) {
  const DeviceSpec device{.tflops = {{"fp32", 60}, {"fp8", 2000}, {"fp4", 4000}}};
  for (const char* dtype : {"fp8", "fp8_e5m2", "fp8_e4m3fn"}) EXPECT_EQ(device.peak(dtype), 2000);
  EXPECT_EQ(device.peak("fp4x2"), 4000);
  EXPECT_EQ(device.matrix_peak("fp32"), 60);
  EXPECT_EQ(stated_peak_dtype("torch.float8_e4m3fn"), "fp8");
  EXPECT_EQ(peak_keys(), (Strings{"fp64", "fp32", "tf32", "bf16", "fp16", "fp8", "fp4", "int8"}));
  EXPECT_EQ(precision_names(),
            (Strings{"fp64", "fp32", "tf32", "bf16", "fp16", "fp8", "fp4", "int8", "int4"}));
}

TEST(Dtypes, BenchAsksTheSameTable) {
  static_assert(bench::size_of(bench::DType::kBf16) == 2);
  for (const DtypeInfo& info : bench::kBackendDtypes) EXPECT_NE(info.safetensors, "") << info.name;
  const bench::Axis axis = bench::dtype_axis();
  EXPECT_EQ(texts_of(axis.parse_list("Half,torch.bfloat16,f32")),
            (Strings{"fp16", "bf16", "fp32"}));
  EXPECT_EQ(error_of([&] { axis.parse("double"); }), "'double' is not one of fp16, bf16, fp32");
}

}  // namespace
}  // namespace laptime::test
