// A rank's ledgers: one for each device, or the host's where no device did work.
#pragma once

#include "laptime/analysis/rank/sketcher.h"

namespace laptime {

std::vector<Ledger> device_ledgers(const RankFacts& rank, ScopeTimes& scope_times,
                                   Sketcher& sketcher);

/// Operators stand in for kernels, each for the time outside its children.
Ledger host_ledger(const RankFacts& rank, ScopeTimes& scope_times, Sketcher& sketcher);

}  // namespace laptime
