// What the samplers share. A logit and its token are packed into one sortable entry. Weights are
// whole numbers, so that their sums do not depend on the order of addition.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

/// Returns a key that sorts as its logit does. Both zeros have one key, and NaN counts as minus
/// infinity.
LAPTIME_ANYWHERE std::uint32_t order_key(float logit) {
  const float plain = logit > -HUGE_VALF ? logit + 0.0F : -HUGE_VALF;
  std::uint32_t bits = 0;
  __builtin_memcpy(&bits, &plain, sizeof bits);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}

LAPTIME_ANYWHERE float logit_of_key(std::uint32_t key) {
  const std::uint32_t bits = key >> 31 != 0 ? key & 0x7fffffff : ~key;
  float logit = 0;
  __builtin_memcpy(&logit, &bits, sizeof bits);
  return logit;
}

struct Sampler {
  explicit Sampler(const Operands& operands)
      : vocabulary(static_cast<int>(operands.inputs.at(0).columns())),
        top_k(static_cast<int>(std::min<double>(operands.number("top_k"), vocabulary))),
        top_p(operands.number("top_p", 1)),
        scale(static_cast<float>(1 / operands.number("temperature", 1))),
        seed(operands.seed) {
    if (top_k == 0) top_k = vocabulary;
    while (std::int64_t{1} << token_bits < vocabulary) ++token_bits;
  }

  /// The greater of two entries has the greater logit; among equals, the earlier token.
  [[nodiscard]] LAPTIME_ANYWHERE std::uint64_t entry(std::uint32_t key, int token) const {
    return std::uint64_t{key} << token_bits | static_cast<std::uint64_t>(vocabulary - 1 - token);
  }
  [[nodiscard]] LAPTIME_ANYWHERE std::uint32_t key_of(std::uint64_t entry) const {
    return static_cast<std::uint32_t>(entry >> token_bits);
  }
  [[nodiscard]] LAPTIME_ANYWHERE std::int64_t token_of(std::uint64_t entry) const {
    return vocabulary - 1 -
           static_cast<std::int64_t>(entry & ((std::uint64_t{1} << token_bits) - 1));
  }

  /// Returns the entry's unnormalised probability, which is 2^32 for the row's greatest logit.
  [[nodiscard]] LAPTIME_ANYWHERE std::uint64_t weight(std::uint64_t entry, float greatest) const {
    const float logit = logit_of_key(key_of(entry));
    if (logit == -HUGE_VALF) return 0;
    const float ratio = logit == greatest ? 1 : expf((logit - greatest) * scale);
    return static_cast<std::uint64_t>(rintf(ratio * 0x1p32F));
  }

  /// Top-p keeps an entry if the weight before it is at most the result.
  [[nodiscard]] LAPTIME_ANYWHERE std::uint64_t max_weight_before(std::uint64_t total) const {
    const auto part = static_cast<std::uint64_t>(top_p * static_cast<double>(total));
    return part < total ? part : total - 1;
  }

  /// The drawn entry is the first whose running weight exceeds the result.
  [[nodiscard]] LAPTIME_ANYWHERE std::uint64_t draw(std::uint64_t kept, std::int64_t row) const {
    const double uniform = static_cast<double>(random_bits(seed, row) >> 11) * 0x1p-53;
    const auto part = static_cast<std::uint64_t>(uniform * static_cast<double>(kept));
    return part < kept ? part : kept - 1;
  }

  int vocabulary;
  int top_k;
  double top_p;
  float scale;
  std::uint64_t seed;  ///< Each call increments it.
  int token_bits = 0;
};

/// The token of a row whose logits are all minus infinity.
constexpr std::int64_t kNoToken = -1;

}  // namespace laptime::bench
