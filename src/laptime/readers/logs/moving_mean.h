// Undoes moving means: logs that print, at every step, the mean time of the last few steps.
//
// The number of steps in each mean is its window. Where a log does not state it, a slow first step
// shows it: the means fall as 1/N while the window fills, and drop when that step leaves it.
#pragma once

#include <span>

#include "laptime/model/steps/log.h"

namespace laptime::logs {

/// Returns the window. That is 1 unless a slow first step shows another, and later lines agree.
std::size_t inferred_window(std::span<const LoggedStep> steps);

/// Means that overlap would spread a slow step over several, and hide noise. So this keeps the
/// first step, the rest of the first window, and then windows that lie end to end. There must be a
/// step, and the window must be above 1.
std::vector<LoggedStep> whole_windows(std::span<const LoggedStep> steps, std::size_t window);

/// Corrects `mean`, which was taken over `first` as well as its own `covers` steps, to be the mean
/// of its own steps alone.
void remove_first_from_mean(const LoggedStep& first, LoggedStep& mean);

}  // namespace laptime::logs
