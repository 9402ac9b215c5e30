// The report of `laptime compare` on any results.
#pragma once

#include "laptime/commands/compare/details.h"
#include "laptime/commands/views/common.h"
#include "laptime/compare/ranking.h"

namespace laptime {

Report ranking_report(const Ranking& ranking, const ViewOptions& options = {});

/// For runs that are all traces, or all logs. Their details are shown in place of the usual tables,
/// unless a speed-up is withheld, extrapolated or of another figure than time.
Report ranking_report(const Ranking& ranking, RankingDetails details,
                      const ViewOptions& options = {});

}  // namespace laptime
