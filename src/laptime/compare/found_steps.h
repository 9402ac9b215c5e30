// What the traces of two runs add to a verdict on the steps that the hook found and timed.
#pragma once

#include "laptime/compare/comparison.h"

namespace laptime {

/// Makes the verdict unsure if the runs' steps may not be the same work, or if the change may be
/// only that of the host's pace or of the profiler. It does nothing unless the hook found the steps
/// of both.
void weigh_found_steps(const Run& a, const Run& b, const VerdictOptions& options,
                       Comparison& comparison);

}  // namespace laptime
