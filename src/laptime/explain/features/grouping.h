// Sorts a diff's lines of compute into groups, and works out the features of each.
#pragma once

#include "laptime/explain/features/group.h"

namespace laptime {

/// An operation has a group for each shape that both runs have, and one for its other shapes.
/// Where a run records no operators, each kernel that both runs have is a group, and so are the
/// other kernels of each category. The largest change comes first.
std::vector<Group> group_compute(std::span<const DiffLine> lines, const Thresholds& thresholds);

}  // namespace laptime
