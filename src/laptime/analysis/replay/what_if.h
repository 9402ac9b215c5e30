// Predicts how short the step could become without waiting, without stragglers, with communication
// hidden, or without the host's gaps.
#pragma once

#include "laptime/analysis/replay/job_graph.h"

namespace laptime {

/// `step` is the job's mean step, which no prediction exceeds.
WhatIf what_if(const JobGraph& graph, const MatchedCollectives& collectives,
               const std::vector<Straggler>& stragglers, Nanos step);

}  // namespace laptime
