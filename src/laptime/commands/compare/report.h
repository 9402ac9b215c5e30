// The report of `laptime compare`: which run is best, the table, and why each differs.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/compare.h"

namespace laptime {

Report compare_report(const Comparison& comparison, const ViewOptions& options = {});

}  // namespace laptime
