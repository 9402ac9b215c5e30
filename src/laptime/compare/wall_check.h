// A bar, TensorBoard's wall times or a mean over a whole run may time only some of what a record
// ran. Such steps are held against its wall time.
#pragma once

#include "laptime/analysis/steps/statistics.h"

namespace laptime {

/// One configuration's records, timed both ways.
struct StepsAndWall {
  const StepStatistics& steps;
  const StepStatistics& wall;
};

bool is_indirectly_timed(const StepStatistics& stats);

/// Whether either has such steps, and `b`'s wall time is over `a`'s by more than `limit`, a
/// fraction, while its steps are not.
bool hides_slower_run(const StepsAndWall& a, const StepsAndWall& b, double limit);

/// Why the wall times are used.
std::string hidden_slowdown_text(const StepsAndWall& a, const StepsAndWall& b);

}  // namespace laptime
