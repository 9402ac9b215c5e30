// The doubts on a verdict whose steps the hook found, and no user chose.
#pragma once

#include "laptime/compare/comparison.h"

namespace laptime {

/// Adds the blind spots of those steps, and makes the verdict unsure where one could overturn it,
/// or where the change may be only that of the host's pace. It does nothing unless the hook found
/// the steps of both.
void weigh_found_steps(const Run& a, const Run& b, const VerdictOptions& options,
                       Comparison& comparison);

}  // namespace laptime
