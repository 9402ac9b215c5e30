// Tells the ranks of one job from separate runs that were written to one file under different
// prefixes. The ranks of one job step together, so they must show about the same step time.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime::logs {

enum class LoggedTimes : std::uint8_t {
  kWholeSteps,
  /// A time may be a rank's own work without its wait for the others, and so differ between ranks.
  kMaybePartsOfSteps,
};

/// Drops each rank whose speed is not that of `last_rank`, which wrote the last line, since it
/// belongs to an earlier run. Adds a warning if it drops any.
void drop_ranks_of_other_runs(StepLog& log, int last_rank, LoggedTimes logged_times);

}  // namespace laptime::logs
