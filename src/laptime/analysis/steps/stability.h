// How a run's steady steps vary. A line that is a mean of several steps weighs as they all do.
#pragma once

#include "laptime/analysis/steps/statistics.h"

namespace laptime {

/// From its samples, of which it must have one.
void add_stability(StepStatistics& stats);

}  // namespace laptime
