// Measures how a log's steady steps vary. A line that is a mean of several steps weighs as much as
// all of them.
#pragma once

#include "laptime/analysis/steps/statistics.h"

namespace laptime {

/// Fills in the percentiles, variation, spikes and drift from `stats.samples`, which must not be
/// empty.
void add_stability(StepStatistics& stats);

}  // namespace laptime
