// A step, or the change in one, as amounts that open to their lines and kernels.
#pragma once

#include "laptime/compare/pace_diff.h"
#include "laptime/report/chart.h"

namespace laptime {

Chart ledger_waterfall(const Job& job);
Chart diff_waterfall(const Diff& diff);
Chart diff_waterfall(const PaceDiff& diff);

}  // namespace laptime
