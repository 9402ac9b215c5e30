// Predicts how short the step could become without waiting, without stragglers, with communication
// hidden, or without the host's gaps.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"
#include "laptime/analysis/replay/replay.h"

namespace laptime {

/// Returns the edges of the ranks' whole captures, with one of their two lengths.
std::vector<std::vector<ReplayEdge>> capture_edges(Ranks ranks, Nanos GraphEdge::*length);

/// `graph` is of the whole captures. `step` is the job's mean step, which no prediction exceeds.
WhatIf what_if(const JoinedGraph& graph, const MatchedCollectives& collectives,
               const std::vector<Straggler>& stragglers, Nanos step);

}  // namespace laptime
