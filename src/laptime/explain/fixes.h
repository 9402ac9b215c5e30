// What mending a finding would change, so that the step can be predicted.
#pragma once

#include "laptime/analysis/replay/scenario.h"
#include "laptime/explain/arbiter.h"
#include "laptime/explain/features/run_features.h"

namespace laptime {

/// Returns the job as it would be if the finding's advice were followed.
Scenario fix_of(const Award& award, const RunFeatures& run);

}  // namespace laptime
