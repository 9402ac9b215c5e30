// The ways in which two traced or logged runs were not measured alike, or did not do the same.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// Both must have steps. What a trace or a log does not record is unknown, and is not listed.
std::vector<Difference> step_differences(const Run& a, const Run& b);

}  // namespace laptime
