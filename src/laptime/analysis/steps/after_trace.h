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

/// Returns what rare slow steps, such as checkpoints, add to the mean of a rank's left-out steps
/// after a trace, beyond what they add to its steady ones.
double time_hidden_after_trace(std::span<const LoggedStep> steps);

}  // namespace laptime
