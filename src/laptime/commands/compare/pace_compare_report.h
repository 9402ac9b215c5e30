// The report of `laptime compare` on logs.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/paces.h"

namespace laptime {

Report compare_report(const PaceComparison& comparison, const ViewOptions& options = {});

}  // namespace laptime
