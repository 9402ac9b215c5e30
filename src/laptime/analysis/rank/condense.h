// Cuts a rank's dependencies down to a Graph that is small enough to keep.
#pragma once

#include "laptime/analysis/rank/rank_facts.h"
#include "laptime/model/profile/graph.h"

namespace laptime {

/// Longest paths between collectives and step boundaries are kept exactly.
Graph condensed_graph(const RankFacts& rank);

}  // namespace laptime
