// Traced runs side by side, as stacked bars.
#pragma once

#include "laptime/compare/compare.h"
#include "laptime/report/chart.h"

namespace laptime {

Chart breakdown_chart(const Comparison& comparison);
/// By the outermost annotations that divide the step. Nothing if none do.
std::optional<Chart> stages_chart(const Comparison& comparison);

}  // namespace laptime
