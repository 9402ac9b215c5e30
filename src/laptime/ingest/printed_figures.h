// The hook knows a step's time, but only the program knows its tokens, its FLOPs and its loss.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Gives the hook's steps what the program printed of the same run.
void add_printed_figures(const StepLog& printed, StepLog& of_hook);

}  // namespace laptime
