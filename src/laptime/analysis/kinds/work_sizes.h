// Gives a size to each step of a kind whose shapes vary freely.
//
// The size is that of the input: the dimensions that vary in the first matrix operator where any
// do. A step's FLOPs would not serve, since a change to the model would then pass for more work.
#pragma once

#include "laptime/analysis/kinds/step_work.h"

namespace laptime {

/// Sets `steps.sizes` for the steps of `works`, and returns their unit. If their work does not
/// vary, or its shapes are unknown, it sets nothing and the unit is empty.
std::string assign_sizes(std::span<const StepWork* const> works, Steps& steps);

}  // namespace laptime
