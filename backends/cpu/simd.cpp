// Highway compiles this file once for each instruction set, and picks one at run time.
#include "backends/cpu/simd.h"

#include <array>
#include <numbers>

#include "laptime/measure/bench/backend/floats.h"

// clang-format off
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)  // NOLINT(modernize-macro-to-enum)
#define HWY_TARGET_INCLUDE "backends/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace laptime::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;

HWY_INLINE auto load_wide(const float* from) {
  return hn::LoadU(Floats(), from);
}

HWY_INLINE auto load_wide(const Bf16* from) {
  const hn::Rebind<std::uint16_t, Floats> narrow_tag;
  const auto bits =
      hn::PromoteTo(hn::RebindToUnsigned<Floats>(), hn::LoadU(narrow_tag, &from->bits));
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(bits));
}

HWY_INLINE auto load_wide(const Fp16* from) {
  const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Floats>(), &from->bits);
  return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
}

/// Highway's emulation of fp16 knows no infinity, so plain code takes its place.
constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <typename T>
float widen_typed(const T* from, std::int64_t count, float* to) {
  const Floats tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  auto greatests = hn::Set(tag, -HUGE_VALF);
  auto unordered = hn::FirstN(tag, 0);
  std::int64_t i = 0;
  for (; kHasVectors && i + lanes <= count; i += lanes) {
    const auto values = load_wide(from + i);
    hn::StoreU(values, tag, to + i);
    greatests = hn::Max(greatests, values);
    unordered = hn::Or(unordered, hn::IsNaN(values));
  }
  float greatest = hn::AllFalse(tag, unordered) ? hn::GetLane(hn::MaxOfLanes(tag, greatests)) : NAN;
  for (; i < count; ++i) {
    to[i] = static_cast<float>(from[i]);
    if (to[i] > greatest || std::isnan(to[i])) greatest = to[i];
  }
  return greatest;
}

float widen_here(const Tensor& from, std::int64_t first, std::int64_t count, float* to) {
  if (from.dtype == DType::kFp16) return widen_typed(from.as<Fp16>() + first, count, to);
  if (from.dtype == DType::kBf16) return widen_typed(from.as<Bf16>() + first, count, to);
  return widen_typed(from.as<float>() + first, count, to);
}

void narrow_here(const float* from, std::int64_t count, const Tensor& to, std::int64_t first) {
  if (to.dtype == DType::kFp32) {
    std::copy_n(from, count, to.as<float>() + first);
    return;
  }
  const Floats tag;
  const hn::Rebind<std::uint16_t, Floats> narrow_tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  std::uint16_t* bits = to.as<std::uint16_t>() + first;
  std::int64_t i = 0;
  if (to.dtype == DType::kBf16) {  // Highway's own conversion truncates
    for (; i < count; ++i) bits[i] = Bf16(from[i]).bits;
  }
  for (; kHasVectors && i + lanes <= count; i += lanes) {
    const auto halves =
        hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), hn::LoadU(tag, from + i));
    hn::StoreU(hn::BitCast(narrow_tag, halves), narrow_tag, bits + i);
  }
  for (; i < count; ++i) bits[i] = Fp16(from[i]).bits;
}

float exponentiate_here(float* values, std::int64_t count, float shift, float scale) {
  constexpr float kMinPower = -87;  // subnormal results are slow, and add nothing
  const Floats tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  const auto least = hn::Set(tag, kMinPower);
  auto sums = hn::Zero(tag);
  std::int64_t i = 0;
  for (; kHasVectors && i + lanes <= count; i += lanes) {
    const auto powers =
        hn::Mul(hn::Sub(hn::LoadU(tag, values + i), hn::Set(tag, shift)), hn::Set(tag, scale));
    const auto results =
        hn::IfThenElseZero(hn::Gt(powers, least), hn::Exp(tag, hn::Max(powers, least)));
    hn::StoreU(results, tag, values + i);
    sums = hn::Add(sums, results);
  }
  double sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (; i < count; ++i) {
    values[i] = std::exp((values[i] - shift) * scale);
    sum += values[i];
  }
  return static_cast<float>(sum);
}

constexpr int kDegree = 6;

/// Returns the coefficients of the Taylor series of 2^x.
constexpr std::array<double, kDegree + 1> taylor_terms() {
  std::array<double, kDegree + 1> terms{1};
  for (std::size_t i = 1; i < terms.size(); ++i) {
    terms[i] = terms[i - 1] * std::numbers::ln2 / static_cast<double>(i);
  }
  return terms;
}

/// Returns 2^x for powers up to 0, in half the operations of Highway's Exp. It keeps NaN, and gives
/// 0 for -inf.
HWY_INLINE auto two_to_the(hn::Vec<Floats> powers) {
  // Adding this rounds to a whole number, and leaves that with the exponent's bias in the low bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  static constexpr auto kTaylor = taylor_terms();
  const Floats tag;
  const auto least = hn::Set(tag, -127);
  powers = hn::IfThenElse(hn::Lt(powers, least), least, powers);
  const auto rounded = hn::Add(powers, hn::Set(tag, kRounder));
  const auto fraction = hn::Sub(powers, hn::Sub(rounded, hn::Set(tag, kRounder)));
  auto series = hn::Set(tag, static_cast<float>(kTaylor[kDegree]));
  HWY_UNROLL(6)
  for (std::size_t i = kDegree; i-- > 0;) {
    series = hn::MulAdd(series, fraction, hn::Set(tag, static_cast<float>(kTaylor[i])));
  }
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded));
  return hn::Mul(series, hn::BitCast(tag, exponent));
}

template <typename T>
ExponentialSum sum_typed(const T* from, std::int64_t count, float shift, float scale) {
  constexpr std::int64_t kAhead = 2048 / sizeof(T);  // far enough to hide the latency of memory
  const Floats tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  const auto factor = hn::Set(tag, static_cast<float>(scale * std::numbers::log2e));
  auto greatests = hn::Set(tag, -HUGE_VALF);
  auto sums = hn::Zero(tag);
  std::int64_t i = 0;
  for (; kHasVectors && i + lanes <= count; i += lanes) {
    __builtin_prefetch(from + i + kAhead);
    const auto values = load_wide(from + i);
    greatests = hn::Max(greatests, values);
    sums = hn::Add(sums, two_to_the(hn::Mul(hn::Sub(values, hn::Set(tag, shift)), factor)));
  }
  float greatest = hn::GetLane(hn::MaxOfLanes(tag, greatests));
  double sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (; i < count; ++i) {
    const auto value = static_cast<float>(from[i]);
    greatest = std::max(greatest, value);
    sum += std::exp((value - shift) * scale);
  }
  return {greatest, static_cast<float>(sum)};
}

ExponentialSum sum_exponentials_here(const Tensor& from, std::int64_t first, std::int64_t count,
                                     float shift, float scale) {
  if (from.dtype == DType::kFp16) return sum_typed(from.as<Fp16>() + first, count, shift, scale);
  if (from.dtype == DType::kBf16) return sum_typed(from.as<Bf16>() + first, count, shift, scale);
  return sum_typed(from.as<float>() + first, count, shift, scale);
}

void add_products_here(const float* factors, const float* panel, std::int64_t rows, float* sums) {
  const hn::CappedTag<float, kPanelWidth / 4> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  for (std::int64_t first = 0; first < kPanelWidth; first += 4 * lanes) {
    auto a = hn::LoadU(tag, sums + first);
    auto b = hn::LoadU(tag, sums + first + lanes);
    auto c = hn::LoadU(tag, sums + first + 2 * lanes);
    auto d = hn::LoadU(tag, sums + first + 3 * lanes);
    for (std::int64_t row = 0; row < rows; ++row) {
      const float* line = panel + row * kPanelWidth + first;
      const auto factor = hn::Set(tag, factors[row]);
      a = hn::MulAdd(factor, hn::LoadU(tag, line), a);
      b = hn::MulAdd(factor, hn::LoadU(tag, line + lanes), b);
      c = hn::MulAdd(factor, hn::LoadU(tag, line + 2 * lanes), c);
      d = hn::MulAdd(factor, hn::LoadU(tag, line + 3 * lanes), d);
    }
    hn::StoreU(a, tag, sums + first);
    hn::StoreU(b, tag, sums + first + lanes);
    hn::StoreU(c, tag, sums + first + 2 * lanes);
    hn::StoreU(d, tag, sums + first + 3 * lanes);
  }
}

const char* target_here() {
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace laptime::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace laptime::bench {

HWY_EXPORT(widen_here);
HWY_EXPORT(narrow_here);
HWY_EXPORT(exponentiate_here);
HWY_EXPORT(sum_exponentials_here);
HWY_EXPORT(add_products_here);
HWY_EXPORT(target_here);

float widen(const Tensor& from, std::int64_t first, std::int64_t count, float* to) {
  return HWY_DYNAMIC_DISPATCH(widen_here)(from, first, count, to);
}

void narrow(const float* from, std::int64_t count, const Tensor& to, std::int64_t first) {
  HWY_DYNAMIC_DISPATCH(narrow_here)(from, count, to, first);
}

float exponentiate(float* values, std::int64_t count, float shift, float scale) {
  return HWY_DYNAMIC_DISPATCH(exponentiate_here)(values, count, shift, scale);
}

ExponentialSum sum_exponentials(const Tensor& from, std::int64_t first, std::int64_t count,
                                float shift, float scale) {
  return HWY_DYNAMIC_DISPATCH(sum_exponentials_here)(from, first, count, shift, scale);
}

void add_products(const float* factors, const float* panel, std::int64_t rows, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_products_here)(factors, panel, rows, sums);
}

const char* simd_target() {
  return HWY_DYNAMIC_DISPATCH(target_here)();
}

}  // namespace laptime::bench
#endif
