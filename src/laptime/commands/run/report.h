// The report of `laptime run`.
#pragma once

#include <span>

#include "laptime/model/record/record.h"
#include "laptime/report/report.h"

namespace laptime {

/// Reports on one command's repeats. There must be at least one.
Report run_report(std::span<const RunRecord> records);

}  // namespace laptime
