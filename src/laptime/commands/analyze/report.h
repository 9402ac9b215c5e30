// The report of `laptime analyze`.
#pragma once

#include "laptime/commands/views/common.h"

namespace laptime {

Report analyze_report(const Job& job, const ViewOptions& options = {});

}  // namespace laptime
