// Divides a predicted step among the lines of a ledger.
#pragma once

#include "laptime/analysis/replay/forecast.h"

namespace laptime {

/// Returns each line's time, which sum to `step`. `added` are new lines of work, with their times.
std::map<LineKey, Nanos> predicted_ledger(const Job& job, const Forecaster& forecaster,
                                          const Scenario& scenario, std::span<const Line> added,
                                          Nanos step);

}  // namespace laptime
