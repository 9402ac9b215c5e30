// The steps that follow the hook's trace of a device.
//
// CUPTI stays attached once a trace has ended. That costs a loop which the device limits nothing,
// and one which the host limits tens of percent. So these steps count only where it does not show.
#pragma once

#include <span>

#include "laptime/model/steps/log.h"

namespace laptime {

/// Makes the steps after a trace steady, unless they are slower than those before it.
void admit_steps_after_trace(StepLog& log);

/// Returns what a rank's left-out steps after a trace have on average that its steady steps lack,
/// apart from the profiler's cost: rare slow steps, such as checkpoints, and a later slowing down.
double time_hidden_after_trace(std::span<const LoggedStep> steps);

}  // namespace laptime
