// The one table of element types: their vendor-neutral names, their properties, and how each
// framework, file format and kernel library spells them. To add a type, add an entry to `kDtypes`.
//
// The back ends of `laptime bench` read the table at compile time, with nvcc and hipcc too. So it
// is constexpr, and this header includes only the standard library.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

enum class DtypeKind : std::uint8_t {
  kFloat,
  kQuantised,  ///< An integer that people name as a model's precision.
  kOther,
};

/// A list of spellings has "|" between them. A type's own name need not be listed.
struct DtypeInfo {
  std::string_view name;
  double size = 0;  ///< In bytes; 0 if the type has no known size in memory.
  DtypeKind kind = DtypeKind::kOther;
  std::string_view peak;  ///< The key of its peak rate in a DeviceSpec, if devices have one.
  double epsilon = 0;     ///< The gap between 1 and the next number, if `laptime bench` needs it.

  /// In PyTorch's traces: the C++ type, or the ScalarType, which NCCL's collectives carry too.
  std::string_view pytorch;
  std::string_view xla;
  std::string_view safetensors;
  /// As people, logs and nccl-tests write it, in lower case.
  std::string_view typed;
  /// A regular expression that finds it in a kernel's name, which is in lower case.
  std::string_view in_kernel;
  /// A kernel's name may match several types, and the highest priority wins. Narrow types have the
  /// highest, since a kernel for one often names the fp32 that it accumulates in.
  int kernel_priority = 0;
};

// AMD's "fnuz" types share a name with NVIDIA's, so that the same model matches across vendors.
// nvjet and Tensile spell types with one letter each: nvjet's q and r are e4m3 and e5m2.
// clang-format off
inline constexpr auto kDtypes = std::to_array<DtypeInfo>({
    {.name = "fp64", .size = 8, .kind = DtypeKind::kFloat, .peak = "fp64", .epsilon = 0x1p-52,
     .pytorch = "double|Double", .xla = "f64", .safetensors = "F64", .typed = "float64|double|f64",
     .in_kernel = "f64|fp64|dgemm|<double", .kernel_priority = 3},
    {.name = "fp32", .size = 4, .kind = DtypeKind::kFloat, .peak = "fp32", .epsilon = 0x1p-23,
     .pytorch = "float|Float", .xla = "f32", .safetensors = "F32", .typed = "float32|float|f32",
     .in_kernel = "f32|fp32|sgemm|scudnn|<float|, float|_sss_|k_s_b_|k_sb_", .kernel_priority = 1},
    // TF32 is a way to multiply fp32 matrices, and no tensor is stored in it.
    {.name = "tf32", .kind = DtypeKind::kFloat, .peak = "tf32",
     .in_kernel = "tf32|xf32|tfloat32|tensorop_s1688|_s_mx_", .kernel_priority = 2},
    {.name = "bf16", .size = 2, .kind = DtypeKind::kFloat, .peak = "bf16", .epsilon = 0x1p-7,
     .pytorch = "BFloat16", .safetensors = "BF16", .typed = "bfloat16",
     .in_kernel = "bf16|bfloat16|_tst_|_tss_|_bbs_|_bss_|_b_bs_", .kernel_priority = 5},
    {.name = "fp16", .size = 2, .kind = DtypeKind::kFloat, .peak = "fp16", .epsilon = 0x1p-10,
     .pytorch = "Half", .xla = "f16", .safetensors = "F16", .typed = "float16|half|f16",
     .in_kernel = "fp16|f16|half|_hsh_|_hhs_|hgemm", .kernel_priority = 4},
    {.name = "fp8_e4m3", .size = 1, .kind = DtypeKind::kFloat, .peak = "fp8",
     .pytorch = "Float8_e4m3fn|Float8_e4m3fnuz", .xla = "f8e4m3|f8e4m3fn|f8e4m3fnuz|f8e4m3b11fnuz",
     .in_kernel = "e4m3|e5m2|fp8|_f8|^nvjet.*_(qq|qr|rq)", .kernel_priority = 6},
    {.name = "fp8_e5m2", .size = 1, .kind = DtypeKind::kFloat, .peak = "fp8",
     .pytorch = "Float8_e5m2|Float8_e5m2fnuz", .xla = "f8e5m2|f8e5m2fnuz"},
    {.name = "fp8_e8m0", .size = 1, .kind = DtypeKind::kFloat, .peak = "fp8",
     .pytorch = "Float8_e8m0fnu", .xla = "f8e8m0|f8e8m0fnu"},
    {.name = "fp4", .size = 0.5, .kind = DtypeKind::kFloat, .peak = "fp4",
     .xla = "f4e2m1|f4e2m1fn", .in_kernel = "e2m1|fp4|f4gemm", .kernel_priority = 7},
    {.name = "fp4x2", .size = 1, .kind = DtypeKind::kFloat, .peak = "fp4",
     .pytorch = "Float4_e2m1fn_x2"},
    {.name = "int64", .size = 8, .pytorch = "long int|long|Long|__int64", .xla = "s64",
     .safetensors = "I64"},
    {.name = "int32", .size = 4, .pytorch = "int|Int", .xla = "s32"},
    {.name = "int16", .size = 2, .pytorch = "short int|short|Short", .xla = "s16"},
    {.name = "int8", .size = 1, .kind = DtypeKind::kQuantised, .peak = "int8",
     .pytorch = "signed char|Char", .xla = "s8"},
    {.name = "int4", .size = 0.5, .kind = DtypeKind::kQuantised, .xla = "s4"},
    {.name = "int2", .xla = "s2"},
    {.name = "int1", .xla = "s1"},
    {.name = "uint64", .size = 8, .pytorch = "long unsigned int|unsigned long|UInt64",
     .xla = "u64"},
    {.name = "uint32", .size = 4, .pytorch = "unsigned int|UInt32", .xla = "u32"},
    {.name = "uint16", .size = 2, .pytorch = "short unsigned int|unsigned short|UInt16",
     .xla = "u16"},
    {.name = "uint8", .size = 1, .pytorch = "unsigned char|Byte", .xla = "u8", .safetensors = "U8"},
    {.name = "uint4", .size = 0.5, .xla = "u4"},
    {.name = "uint2", .xla = "u2"},
    {.name = "uint1", .xla = "u1"},
    {.name = "bool", .size = 1, .pytorch = "Bool", .xla = "pred"},
    {.name = "complex64", .size = 8, .pytorch = "complex<float>|ComplexFloat", .xla = "c64"},
    {.name = "complex128", .size = 16, .pytorch = "complex<double>|ComplexDouble", .xla = "c128"},
});
// clang-format on

/// Returns the entry of the type with the neutral name `dtype`, if there is one.
constexpr std::optional<DtypeInfo> find_dtype(std::string_view dtype) {
  for (const DtypeInfo& info : kDtypes) {
    if (info.name == dtype) return info;
  }
  return std::nullopt;
}

// Each of these returns the neutral name for a spelling. One that is not known stays as it is.

/// Reads a spelling in a trace of PyTorch's, with or without its "c10::".
std::string_view dtype_from_pytorch(std::string_view spelling);
/// Reads XLA's name of an element type: "f32" is "fp32".
std::string_view dtype_from_xla(std::string_view spelling);
/// Reads what a person or a log says, in any case: "torch.bfloat16", "F32".
std::string stated_dtype(std::string_view words);

/// Reads `words` as `stated_dtype` does, to choose a peak rate. All kinds of fp8 have the same
/// peak, as do those of fp4, so PyTorch's "float8_e4m3fn" is just "fp8".
std::string stated_peak_dtype(std::string_view words);

/// Returns the type whose `in_kernel` pattern matches a kernel's name, or an empty string.
std::string_view dtype_from_kernel(std::string_view lower_case_name);

/// Returns the bytes that one element takes, if that is known.
std::optional<double> dtype_size(std::string_view dtype);
bool is_floating_point(std::string_view dtype);

/// Returns the key of the peak rate of `dtype`: "fp8" for "fp8_e4m3". Any other name is its own
/// key.
std::string_view peak_key(std::string_view dtype);
/// Returns the distinct peak keys of all types.
std::vector<std::string> peak_keys();
/// Returns the words that name a model's precision: "bf16", "fp8", "int4" and so on.
std::vector<std::string> precision_names();

/// Returns the product of `dims`, unless it overflows.
std::optional<std::int64_t> element_count(std::span<const std::int64_t> dims);

}  // namespace laptime
