// The 16-bit floating-point types, on the host. Narrowing rounds to the nearest, ties to even.
#pragma once

#include <bit>
#include <cmath>

#include "laptime/base/error.h"
#include "laptime/measure/bench/backend/tensor.h"

namespace laptime::bench {

struct Fp16 {
  std::uint16_t bits = 0;

  Fp16() = default;
  explicit Fp16(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7fffffff;
    std::uint32_t narrow = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    if (size < 0x38800000) {  // subnormal: the addition rounds it to a multiple of 2^-24
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000;
    } else if (size < 0x47800000) {
      narrow = (size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13;
    }
    bits = static_cast<std::uint16_t>(narrow | ((all >> 16) & 0x8000));
  }

  explicit operator float() const {
    const std::uint32_t size = bits & 0x7fffU;
    auto value = std::bit_cast<float>((size << 13) + (size < 0x7c00 ? 0x38000000U : 0x70000000U));
    if (size < 0x400) value = static_cast<float>(size) * 0x1p-24F;
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | ((bits & 0x8000U) << 16));
  }
};

struct Bf16 {
  std::uint16_t bits = 0;

  Bf16() = default;
  explicit Bf16(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    bits = static_cast<std::uint16_t>(std::isnan(value) ? 0x7fff
                                                        : (all + 0x7fff + ((all >> 16) & 1)) >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Calls `action` with a value of the type that `dtype` names.
decltype(auto) with_float_type(DType dtype, auto&& action) {
  if (dtype == DType::kFp16) return action(Fp16());
  if (dtype == DType::kBf16) return action(Bf16());
  if (dtype != DType::kFp32) throw Error("a kernel was given an array that is not of floats");
  return action(0.0F);
}

}  // namespace laptime::bench
