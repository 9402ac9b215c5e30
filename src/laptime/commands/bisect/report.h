// The report of `laptime bisect`.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/diff.h"
#include "laptime/measure/bisect/bisect.h"

namespace laptime {

/// `why` is the diff of the two traced runs, if there were any.
Report bisect_report(const Bisection& found, const Diff* why, const ViewOptions& options = {});

}  // namespace laptime
