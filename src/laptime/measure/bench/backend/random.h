// Seeded inputs. Each element follows from its index, so that every device makes the same ones.
#pragma once

#include <cmath>
#include <cstdint>

/// Marks a function that GPUs run too.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define LAPTIME_ANYWHERE __host__ __device__ inline
#else
#define LAPTIME_ANYWHERE inline
#endif

namespace laptime::bench {

/// SplitMix64's output function.
LAPTIME_ANYWHERE std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Returns the `index`th random word of `seed`. The word can serve as another seed.
LAPTIME_ANYWHERE std::uint64_t random_bits(std::uint64_t seed, std::int64_t index) {
  return scramble(scramble(seed) + (static_cast<std::uint64_t>(index) + 1) * 0x9e3779b97f4a7c15);
}

LAPTIME_ANYWHERE std::int64_t random_below(std::int64_t limit, std::uint64_t seed,
                                           std::int64_t index) {
  return static_cast<std::int64_t>(random_bits(seed, index) % static_cast<std::uint64_t>(limit));
}

/// Uses the Box-Muller transform. Devices may differ in the last bit.
LAPTIME_ANYWHERE float random_normal(std::uint64_t seed, std::int64_t index) {
  const std::uint64_t bits = random_bits(seed, index);
  const float radius = (static_cast<float>(static_cast<std::uint32_t>(bits)) + 1) * 0x1p-32F;
  const float turn = static_cast<float>(static_cast<std::uint32_t>(bits >> 40)) * 0x1p-24F;
  return sqrtf(-2 * logf(radius)) * cosf(6.2831853F * turn);
}

/// How random logits are distributed. All but the first are hard cases for a softmax.
enum class Pattern : std::uint8_t { kNormal, kTies, kEqual, kMasked, kShifted };

/// Where `Pattern::kMasked` has minus infinity: seven places in eight, and never a whole row.
LAPTIME_ANYWHERE bool is_masked(std::int64_t index, std::int64_t columns) {
  return random_bits(0, index) % 8 != 0 && index % columns != index / columns % columns;
}

struct Fill {
  std::uint64_t seed = 0;
  Pattern pattern = Pattern::kNormal;
  float deviation = 1;
};

LAPTIME_ANYWHERE float fill_value(const Fill& fill, std::int64_t index, std::int64_t columns) {
  const float normal = fill.deviation * random_normal(fill.seed, index);
  switch (fill.pattern) {
    case Pattern::kNormal: break;
    case Pattern::kTies: return rintf(2 * normal) / 2;
    case Pattern::kEqual: return 0;
    case Pattern::kMasked: return is_masked(index, columns) ? -HUGE_VALF : normal;
    case Pattern::kShifted: return normal + (index / columns % 2 == 0 ? 1000.0F : -1000.0F);
  }
  return normal;
}

/// The sum of these over an array's 8-byte words is its checksum.
LAPTIME_ANYWHERE std::uint64_t checksum_term(std::uint64_t word, std::int64_t index) {
  return scramble(word + static_cast<std::uint64_t>(index) * 0x9e3779b97f4a7c15);
}

}  // namespace laptime::bench
