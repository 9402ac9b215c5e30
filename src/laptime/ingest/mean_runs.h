// Takes several Runs as repeats of one, with all that stands behind their figures.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// Each must have steps. The mean has the first one's facts and job, and its steps get this name
/// and these warnings.
Run mean_of_step_runs(std::vector<Run> runs, const std::string& name,
                      const Warnings& warnings = {});

/// The mean has the first one's facts and records, the mean of the jobs of those that were traced,
/// and each way to time it that all have.
Run mean_of_whole_runs(const std::vector<Run>& runs, const std::string& name);

}  // namespace laptime
