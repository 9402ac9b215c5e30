// The report of `laptime sweep --dry-run`. A sweep that has run ends with the report of `compare`.
#pragma once

#include "laptime/measure/sweep/sweep.h"
#include "laptime/report/report.h"

namespace laptime {

/// Shows what a sweep would run. `unfinished` are ascending positions in its schedule.
Report plan_report(const Sweep& sweep, const std::vector<std::size_t>& unfinished);

}  // namespace laptime
