// Top-p and the draw, by one block, over entries that are too many to hold or to sort.
#pragma once

#include "backends/common/sampling.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {

struct Selected {
  std::uint64_t entry = 0;
  std::uint64_t through = 0;  ///< Its weight and that of all greater entries.
};

/// Finds the first entry, from the greatest down, whose running weight passes `target`. It is a
/// radix select: each pass over the entries settles three bits. `each(take)` must give this
/// thread's share of the entries to `take`.
template <typename Each, typename Weigh>
__device__ Selected select_entry(const Sampler& sampler, Each each, Weigh weigh,
                                 std::uint64_t target) {
  Selected found;
  std::uint64_t before = 0;
  for (int shift = (31 + sampler.token_bits) / 3 * 3; shift >= 0; shift -= 3) {
    std::uint64_t bins[8] = {};
    each([&](std::uint64_t entry) {
      if (entry >> shift >> 3 != found.entry) return;
      const std::uint64_t weight = weigh(entry);
#pragma unroll
      for (unsigned bin = 0; bin < 8; ++bin) bins[bin] += (entry >> shift & 7) == bin ? weight : 0;
    });
    bool settled = false;
#pragma unroll
    for (int bin = 7; bin >= 0; --bin) {
      if (settled) continue;
      const std::uint64_t through = before + block_sum(bins[bin]);
      settled = through > target;
      if (settled) {
        found = {found.entry * 8 + static_cast<unsigned>(bin), through};
      } else {
        before = through;
      }
    }
  }
  return found;
}

/// Draws among the entries whose key is at least `least`.
template <typename Each>
__device__ std::int64_t draw_token(const Sampler& sampler, Each each, std::uint32_t least,
                                   float greatest, std::int64_t row) {
  const auto weigh = [&](std::uint64_t entry) {
    return sampler.key_of(entry) < least ? 0 : sampler.weight(entry, greatest);
  };
  std::uint64_t kept = 0;
  each([&](std::uint64_t entry) { kept += weigh(entry); });
  kept = block_sum(kept);
  if (kept == 0) return kNoToken;
  if (sampler.top_p < 1) {
    kept = select_entry(sampler, each, weigh, sampler.max_weight_before(kept)).through;
  }
  return sampler.token_of(select_entry(sampler, each, weigh, sampler.draw(kept, row)).entry);
}

}  // namespace laptime::bench
