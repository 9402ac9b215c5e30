// The report of `laptime history`.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/history/history.h"

namespace laptime {

Report history_report(const History& history, const std::vector<HistorySeries>& all,
                      const CompareOptions& options, const ViewOptions& view);

}  // namespace laptime
