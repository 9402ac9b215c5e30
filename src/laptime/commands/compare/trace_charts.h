// Traced runs side by side, as stacked bars.
#pragma once

#include "laptime/commands/compare/traced_runs.h"
#include "laptime/report/chart.h"

namespace laptime {

Chart breakdown_chart(const TracedRanking& traced);
/// By the outermost annotations that divide the step. Nothing if none do.
std::optional<Chart> stages_chart(const TracedRanking& traced);

}  // namespace laptime
