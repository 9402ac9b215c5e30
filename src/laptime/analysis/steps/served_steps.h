// The steps of a log that carry a server's marks. They get the times and kinds that they would have
// in a trace.
#pragma once

#include "laptime/model/steps/statistics.h"

namespace laptime {

/// Adds to each marked step the host's work before it, but not a wait for requests.
void add_gaps_to_served_steps(StepLog& log);

/// Fills in `stats.kinds`, and the kind of each sample and step. Returns false, and does nothing,
/// unless every step has a server's mark.
bool add_served_kinds(StepStatistics& stats);

}  // namespace laptime
