// The gate on two runs' steps, be they traced or logged.
#pragma once

#include "laptime/compare/gate.h"

namespace laptime {

/// Both must have steps.
Gate check_steps(const Run& a, const Run& b, const VerdictOptions& options, double limit);

}  // namespace laptime
