// The reports of `laptime run`, and of a sweep before it runs.
#pragma once

#include <span>

#include "laptime/measure/sweep/sweep.h"
#include "laptime/model/record/record.h"
#include "laptime/report/report.h"

namespace laptime {

/// Of one command's repeats, of which there is at least one.
Report run_report(std::span<const RunRecord> records);

/// What a sweep would run. `left` are the positions of its unfinished turns.
Report plan_report(const Sweep& sweep, const std::vector<std::size_t>& left);

}  // namespace laptime
