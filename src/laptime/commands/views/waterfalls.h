// A step, or the change in one, as amounts that open to their lines and kernels.
#pragma once

#include "laptime/explain/log_diff.h"
#include "laptime/report/chart.h"

namespace laptime {

Chart ledger_waterfall(const Job& job);
Chart diff_waterfall(const Diff& diff);
Chart diff_waterfall(const LogDiff& diff);

}  // namespace laptime
