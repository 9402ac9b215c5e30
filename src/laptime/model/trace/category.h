// The kinds of time that a ledger tells apart.
#pragma once

#include <cstdint>

#include "laptime/base/names.h"

namespace laptime {

/// Categories are listed in the order of their tiers, which LedgerSum relies on.
enum class Category : std::uint8_t {
  kGemm,
  kAttention,
  kConvolution,
  kNorm,
  kElementwise,
  kReduction,
  kOptimiser,
  kOther,
  kComm,
  kCopy,
  kIdle,
};

template <>
inline constexpr std::array kNames<Category>{"gemm",        "attention", "convolution", "norm",
                                             "elementwise", "reduction", "optimiser",   "other",
                                             "comm",        "copy",      "idle"};

/// Returns whether `category` is work for the matrix units.
constexpr bool is_matrix(Category category) {
  return category == Category::kGemm || category == Category::kAttention ||
         category == Category::kConvolution;
}

/// Where work overlaps, the time goes to the lowest tier.
enum class Tier : std::uint8_t { kCompute, kComm, kCopy, kIdle };
constexpr std::size_t kTierCount = 4;

constexpr Tier tier_of(Category category) {
  switch (category) {
    case Category::kComm: return Tier::kComm;
    case Category::kCopy: return Tier::kCopy;
    case Category::kIdle: return Tier::kIdle;
    default: return Tier::kCompute;
  }
}

}  // namespace laptime
