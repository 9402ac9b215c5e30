// Builds a rank's ledgers: one for each device, or one of the host if no device did work.
#pragma once

#include "laptime/analysis/rank/sketcher.h"

namespace laptime {

std::vector<BuiltLedgers> device_ledgers(const TracedRank& rank, ScopeTimes& scope_times,
                                         Sketcher& sketcher);

/// Operators stand in for kernels, each with its self time.
BuiltLedgers host_ledger(const TracedRank& rank, ScopeTimes& scope_times, Sketcher& sketcher);

}  // namespace laptime
