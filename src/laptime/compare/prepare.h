// Makes runs from many sources ready to stand side by side.
#pragma once

#include "laptime/compare/options.h"

namespace laptime {

/// Names them, applies what the user supplied, gives their figures one definition, and counts
/// their devices and replicas.
void prepare_runs(std::vector<Run>& runs, const CompareOptions& options);

}  // namespace laptime
