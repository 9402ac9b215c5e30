// Chooses the steps whose dependencies a profile keeps in full.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

/// A step graph takes about 300 bytes for each kernel, and is part of the profile, so it cannot
/// spill.
constexpr std::size_t kMaxSampledWork = 100'000;

/// Returns the last few steady steps of each group, in order. Ranks of one job choose the same
/// steps if their groups are alike. It is empty if every step has over `kMaxSampledWork` kernels.
std::vector<std::uint32_t> sampled_steps(const TracedRank& rank, std::optional<int> world_size);

}  // namespace laptime
