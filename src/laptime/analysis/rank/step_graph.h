// Keeps all the dependencies of a few steps, each with its ledger line.
#pragma once

#include "laptime/analysis/rank/dependencies.h"

namespace laptime {

/// `profile` needs only its properties. The rank must have device work.
StepGraph step_graph(const TracedRank& rank, const PagedTable<Point>& points,
                     const RankProfile& profile);

}  // namespace laptime
