// The kinds of a log's steps. A log shows no work, so they come from a server's marks, from the
// sizes of inputs, or else from periods in its times.
#pragma once

#include "laptime/model/steps/statistics.h"

namespace laptime {

/// Fills in `stats.kinds`, and the kind of each sample and each step. It needs the samples.
void add_logged_kinds(StepStatistics& stats);

}  // namespace laptime
