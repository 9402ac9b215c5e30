// The charts of a series.
#pragma once

#include "laptime/compare/history/history.h"
#include "laptime/report/chart.h"

namespace laptime {

/// Each run's figure, with the level that it was at.
Chart series_chart(const HistorySeries& series);

/// Each run's traced step, stacked by category. Returns nothing unless several were traced.
std::optional<Chart> categories_chart(const HistorySeries& series);

}  // namespace laptime
