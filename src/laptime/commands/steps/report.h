// The report of `laptime steps`.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/commands/views/common.h"

namespace laptime {

Report steps_report(const StepStatistics& stats, const ViewOptions& options = {});

}  // namespace laptime
