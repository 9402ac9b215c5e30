// Measures the work of a diff's groups, and how much of each one's change that accounts for.
//
// Shapes give FLOPs or elements. Without shapes, the same kernel on a larger grid does more work.
// Matrix kernels often fill the device with one grid whatever their size, so they are taken to have
// grown as the elementwise kernels around them did.
#pragma once

#include "laptime/explain/features/group.h"

namespace laptime {

void measure_work(std::vector<Group>& groups, const Thresholds& thresholds);

}  // namespace laptime
