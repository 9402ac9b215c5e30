// Finds the critical path: the chain of host work, kernels and transfers that sets the step's
// length.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Returns the path with its what-if bounds, or nothing unless every rank has a graph. `step` is
/// the job's mean step.
std::optional<CriticalPath> find_critical_path(const MatchedCollectives& collectives,
                                               const std::vector<Straggler>& stragglers,
                                               Nanos step);

}  // namespace laptime
