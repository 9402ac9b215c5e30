// Works out step times where a log shows only a clock: a running total, timestamps, or a progress
// bar's elapsed time. A step's time is the difference of two readings over the steps between them.
#pragma once

#include <vector>

#include "laptime/model/steps/log.h"

namespace laptime::logs {

/// What a clock showed once step `step.number` was done. `step` has that line's other figures.
struct ClockReading {
  LoggedStep step;
  double seconds = 0;
};

inline double steps_between(const ClockReading& from, const ClockReading& to) {
  return static_cast<double>(to.step.number - from.step.number);
}

/// Gives `rank` a step for each interval between readings, as a mean over the steps in it. The
/// clock advances by `tick` seconds, so intervals are joined until each spans many ticks.
///
/// Of several readings at one step, the first counts. Where the step or the clock goes back, the
/// run has restarted; but a clock that is reset after a few steps marks those as warm-up.
void add_clocked_steps(std::vector<ClockReading> readings, double tick, int rank, StepLog& log);

/// For a log that states only a total time: replaces its steps with one mean over the whole run.
/// Returns false, and changes nothing, unless both the time and the count of steps are above 0.
bool set_whole_run(double seconds, double steps, std::optional<double> loss, StepLog& log);

}  // namespace laptime::logs
