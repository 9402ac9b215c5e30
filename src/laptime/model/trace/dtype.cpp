#include "laptime/model/trace/dtype.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "laptime/base/text.h"

namespace laptime {
namespace {

struct Dtype {
  std::string_view name;
  double size;
  std::array<std::string_view, 4> spellings;
};

// AMD's "fnuz" types share a name with NVIDIA's, so that the same model matches across vendors.
constexpr auto kDtypes = std::to_array<Dtype>({
    {"fp32", 4, {"float", "Float"}},
    {"bf16", 2, {"BFloat16"}},
    {"fp16", 2, {"Half"}},
    {"fp64", 8, {"double", "Double"}},
    {"fp8_e4m3", 1, {"Float8_e4m3fn", "Float8_e4m3fnuz"}},
    {"fp8_e5m2", 1, {"Float8_e5m2", "Float8_e5m2fnuz"}},
    {"fp8_e8m0", 1, {"Float8_e8m0fnu"}},
    {"fp4x2", 1, {"Float4_e2m1fn_x2"}},
    {"fp4", 0.5, {}},
    {"int64", 8, {"long int", "long", "Long", "__int64"}},
    {"int32", 4, {"int", "Int"}},
    {"int16", 2, {"short int", "short", "Short"}},
    {"int8", 1, {"signed char", "Char"}},
    {"int4", 0.5, {}},
    {"uint4", 0.5, {}},
    {"uint64", 8, {"long unsigned int", "unsigned long", "UInt64"}},
    {"uint32", 4, {"unsigned int", "UInt32"}},
    {"uint16", 2, {"short unsigned int", "unsigned short", "UInt16"}},
    {"uint8", 1, {"unsigned char", "Byte"}},
    {"bool", 1, {"bool", "Bool"}},
    {"complex64", 8, {"complex<float>", "ComplexFloat"}},
    {"complex128", 16, {"complex<double>", "ComplexDouble"}},
});

}  // namespace

std::string_view canonical_dtype(std::string_view spelling) {
  consume(spelling, "struct ");
  consume(spelling, "c10::");
  if (spelling.empty()) return spelling;
  for (const Dtype& dtype : kDtypes) {
    if (std::ranges::find(dtype.spellings, spelling) != dtype.spellings.end()) return dtype.name;
  }
  return spelling;
}

std::string stated_dtype(std::string_view words) {
  static const std::map<std::string, std::string> aliases{
      {"bfloat16", "bf16"}, {"float16", "fp16"}, {"half", "fp16"}, {"f16", "fp16"},
      {"float32", "fp32"},  {"float", "fp32"},   {"f32", "fp32"},  {"float64", "fp64"},
      {"double", "fp64"},   {"f64", "fp64"}};
  static const RE2 in_module(R"(^(?:[a-z_]+\.)+([a-z]\w+)$)");
  std::string name = lower_case(words);
  RE2::Replace(&name, in_module, "\\1");
  return aliases.contains(name) ? aliases.at(name) : name;
}

std::optional<double> dtype_size(std::string_view dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype, &Dtype::name);
  return found == kDtypes.end() ? std::nullopt : std::optional(found->size);
}

std::optional<std::int64_t> element_count(std::span<const std::int64_t> dims) {
  std::int64_t count = 1;
  for (const std::int64_t size : dims) {
    if (__builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

}  // namespace laptime
