// The report of `laptime compare` on any results.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/ranking.h"

namespace laptime {

Report ranking_report(const Ranking& ranking, const ViewOptions& options = {});

/// Where all runs are traces, or all are logs, `detailed` is their own report, in the same order.
/// It leads, unless a ratio is withheld, extrapolated or of another figure than time.
Report ranking_report(const Ranking& ranking, Report detailed, const ViewOptions& options = {});

}  // namespace laptime
