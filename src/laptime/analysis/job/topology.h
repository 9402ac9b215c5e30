// Infers how a job is parallelised, from its groups and what passes through them.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Groups that only pass a loss or a result around are left out, unless there are no others.
std::vector<ParallelDimension> find_topology(const MatchedCollectives& collectives);

/// Returns "all-to-all groups of 2 (ulysses) with ring send and receive groups of 2", or "".
std::string topology_text(const std::vector<ParallelDimension>& topology);
/// Returns "all-to-all 2 x ring 2", or "".
std::string topology_label(const std::vector<ParallelDimension>& topology);

}  // namespace laptime
