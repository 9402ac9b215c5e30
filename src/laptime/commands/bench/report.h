// The reports of `laptime bench`, and of `laptime compare` on its results.
#pragma once

#include <memory>

#include "laptime/commands/views/common.h"
#include "laptime/compare/dashboard.h"

namespace laptime {

Report bench_report(const std::shared_ptr<const bench::BenchRun>& run, const ViewOptions& options);
Report dashboard_report(const bench::Dashboard& dashboard, const ViewOptions& options);

}  // namespace laptime
