// Waterfall charts of a step, or of the change in one. A row opens to its lines, and those to their
// kernels.
#pragma once

#include "laptime/explain/log_diff.h"
#include "laptime/report/chart.h"

namespace laptime {

Chart ledger_waterfall(const Job& job);
Chart diff_waterfall(const Diff& diff);
Chart diff_waterfall(const LogDiff& diff);

}  // namespace laptime
