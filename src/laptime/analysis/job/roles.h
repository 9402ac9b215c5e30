// Sorts ranks by the work that they do, so that pipeline stages are not averaged away.
#pragma once

#include "laptime/analysis/job/matching.h"

namespace laptime {

/// Returns the positions of the ranks of each role. Ranks have one role if they make the same calls
/// of matrix operations, whatever the shapes, and are not at different ends of a pipeline.
std::vector<std::vector<std::uint32_t>> find_roles(Ranks ranks);

}  // namespace laptime
