// Puts what a hypothesis was awarded in a single run into words.
#pragma once

#include "laptime/explain/arbiter.h"
#include "laptime/explain/features/run_features.h"

namespace laptime {

Explanation describe_finding(const Award& award, const RunFeatures& run);

}  // namespace laptime
