// The report of `laptime load`.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/measure/load/session.h"

namespace laptime {

Report load_report(const LoadResult& result, const ViewOptions& options = {});

}  // namespace laptime
