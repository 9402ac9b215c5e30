// The report of `laptime compare`: which run is best, whether that is a fair claim, and why.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/options.h"
#include "laptime/ingest/runs.h"

namespace laptime {

/// Rows of `laptime bench` get a dashboard, and all else a ranking. Traces or logs alone also get
/// the causes of their differences.
Report compare_report(RunSet set, const CompareOptions& options = {}, const ViewOptions& view = {});

}  // namespace laptime
