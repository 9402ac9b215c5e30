// Finds periodic work from the steps' times alone, in a log or a trace: every so many steps, one
// takes longer.
#pragma once

#include <span>

#include "laptime/model/steps/statistics.h"

namespace laptime {

/// Sets the kind of each sample that has such work, and returns those kinds. The samples must be in
/// order.
std::vector<StepKind> name_periodic_steps(std::span<StepSample> samples);

}  // namespace laptime
