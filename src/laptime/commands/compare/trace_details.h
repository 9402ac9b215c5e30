// What `laptime compare` shows of traces: where a step goes in each, and why each differs.
#pragma once

#include "laptime/commands/compare/details.h"
#include "laptime/commands/views/common.h"
#include "laptime/compare/ranking.h"

namespace laptime {

RankingDetails trace_details(const Ranking& ranking, const ViewOptions& options);

}  // namespace laptime
