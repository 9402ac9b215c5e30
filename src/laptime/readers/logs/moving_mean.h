// Times that are each a mean over the last few steps, from a process that printed every step.
#pragma once

#include <span>

#include "laptime/model/steps/log.h"

namespace laptime::logs {

/// How many steps each time is a mean of. It is 1 unless a slow first step shows a window, and the
/// later lines bear that out.
std::size_t inferred_window(std::span<const LoggedStep> steps);

/// Means that overlap would spread a slow step over several, and hide noise. So this keeps the
/// first step, the rest of the first window, and then windows that lie end to end.
std::vector<LoggedStep> whole_windows(std::span<const LoggedStep> steps, std::size_t window);

}  // namespace laptime::logs
