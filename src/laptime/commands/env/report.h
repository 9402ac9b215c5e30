// The report of `laptime env`.
#pragma once

#include "laptime/model/machine/environment.h"
#include "laptime/report/report.h"

namespace laptime {

Report environment_report(const Environment& environment, Warnings warnings);

}  // namespace laptime
