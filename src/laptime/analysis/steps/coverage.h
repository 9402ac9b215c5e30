// Works out what a mean step covers and what it leaves out, for a trace and for a log.
#pragma once

#include "laptime/model/job.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

Coverage coverage_of(const Job& job);

/// `stats` must have its times and rates. `has_skip` says that `--skip` named the warm-up.
Coverage coverage_of(const StepStatistics& stats, bool has_skip);

}  // namespace laptime
