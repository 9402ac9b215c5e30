// Finds the servers that seem to have done less than the others.
#pragma once

#include "laptime/compare/options.h"

namespace laptime {

/// Marks them as suspect, and says why in their doubts.
void find_suspects(const std::vector<Run*>& group, const CompareOptions& options);

}  // namespace laptime
