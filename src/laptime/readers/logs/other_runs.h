// Tells the ranks of one job from runs that were written to one file under different prefixes.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime::logs {

/// Ranks step together, so one that does not keep up with `last_rank`, which wrote the last line,
/// is of an earlier run. Warns of those that it drops.
void drop_ranks_of_other_runs(StepLog& log, int last_rank);

}  // namespace laptime::logs
