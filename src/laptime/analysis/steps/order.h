// Puts a log's steps in order, after duplicate lines and restarts have disordered them.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Keeps one copy of each step that several processes printed, marks where the run restarted, and
/// counts the steps that each mean covers. `shared` says that several processes may have printed to
/// the log.
void put_steps_in_order(StepLog& log, bool shared);

}  // namespace laptime
