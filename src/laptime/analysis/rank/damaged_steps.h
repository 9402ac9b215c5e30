// Finds the steps of which a trace has lost kernels. Their times are wrong, and the lost kernels'
// time would pass for idle time, so they are left out of means.
#pragma once

#include "laptime/analysis/rank/steps.h"

namespace laptime {

/// Marks those steps in `steps.uses`, and warns of them. If no step is whole, the fullest ones stay
/// steady, and `steps.doubtful` says whether they lost too much. The trace must have device work.
void mark_steps_that_lost_kernels(const Trace& trace, const Links& links, Steps& steps,
                                  Warnings& warnings);

}  // namespace laptime
