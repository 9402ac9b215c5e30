// Puts a log's steps in order, as repeats and restarts leave them.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Keeps one of each step that several processes printed, marks where the run began again, and
/// counts the steps that each mean is over. A log is `shared` if several may have printed to it.
void put_steps_in_order(StepLog& log, bool shared);

}  // namespace laptime
