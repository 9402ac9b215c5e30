// The report of `laptime diff` on logs.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pace_diff.h"

namespace laptime {

Report diff_report(const PaceDiff& diff, const ViewOptions& options = {});

}  // namespace laptime
