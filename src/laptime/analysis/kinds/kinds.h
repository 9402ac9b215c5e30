// Sorts a rank's steps into kinds and groups, and finds the warm-up of each kind.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

/// `steps` must be those of `rank`.
void sort_into_kinds(const TracedRank& rank, std::optional<std::size_t> skip, Steps& steps,
                     Warnings& warnings);

}  // namespace laptime
