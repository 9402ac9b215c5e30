// Turns a scenario into an edit of a job's step graphs.
#pragma once

#include "laptime/analysis/replay/scenario.h"
#include "laptime/model/job.h"

namespace laptime {

/// Moves a replay away from its best guess. Each member is a multiple.
struct Variation {
  double profiler = 1;     ///< Of the profiler's estimated cost, which is taken out.
  double host = 1;         ///< Of all the host's own time.
  double host_errors = 0;  ///< Of the uncertainty in that time, and in gaps of unknown cause.
  double work_errors = 0;  ///< Of the scenario's errors on the lines of work.
  std::array<double, kTierCount> tiers{1, 1, 1, 1};  ///< Of the work in each tier.
};

/// Returns whether a line is of the host's pauses, and not of the gaps that launching leaves.
bool is_long_pause(const Line& line);

/// The edit refers to the job, which must have step graphs and outlive it.
GraphEdit edit_steps(const Job& job, const Scenario& scenario, const Variation& variation);

}  // namespace laptime
