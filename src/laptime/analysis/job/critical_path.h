// The chain of host work, kernels and transfers that sets the step's length, and what would be left
// of the step without some kinds of time.
#pragma once

#include "laptime/analysis/job/stragglers.h"

namespace laptime {

/// Absent unless every rank has a graph. `step` is the job's.
std::optional<CriticalPath> find_critical_path(const MatchedCollectives& collectives,
                                               const std::vector<Straggler>& stragglers,
                                               Nanos step);

}  // namespace laptime
