// Loops over floats, in the widest vectors that this processor has.
#pragma once

#include "laptime/measure/bench/backend/tensor.h"

namespace laptime::bench {

/// This many floats stay in the first-level cache.
constexpr std::int64_t kChunk = 2048;

/// Converts elements to fp32. Returns the greatest of them, or NaN if one is NaN.
float widen(const Tensor& from, std::int64_t first, std::int64_t count, float* to);
void narrow(const float* from, std::int64_t count, const Tensor& to, std::int64_t first);

/// Replaces each x by exp((x - shift) * scale), and returns the sum. No x may be above `shift`.
float exponentiate(float* values, std::int64_t count, float shift, float scale);

struct ExponentialSum {
  float greatest;  ///< The greatest x. If it is above the shift, the sum means nothing.
  float sum;       ///< NaN if any x is NaN.
};

/// Sums exp((x - shift) * scale) as it reads, and stores nothing.
ExponentialSum sum_exponentials(const Tensor& from, std::int64_t first, std::int64_t count,
                                float shift, float scale);

constexpr std::int64_t kPanelWidth = 64;

/// Adds to each of kPanelWidth sums its column of `panel` times `factors`, one row after another.
/// Products of bf16 are exact in fp32, so every instruction set gives the same bits.
void add_products(const float* factors, const float* panel, std::int64_t rows, float* sums);

const char* simd_target();

}  // namespace laptime::bench
