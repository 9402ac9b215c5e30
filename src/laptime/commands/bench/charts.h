// The charts of `laptime bench`: operators' rates, and the spread of their times.
#pragma once

#include "laptime/compare/dashboard.h"
#include "laptime/report/report.h"

namespace laptime {

/// Rows of ranks that share a device are left out, since their times mean nothing.
void add_bench_charts(const bench::Dashboard& dashboard, Report& report);

}  // namespace laptime
