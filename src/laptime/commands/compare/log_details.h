// What `laptime compare` shows of logs: rates, stages, spikes and drift.
#pragma once

#include "laptime/commands/compare/details.h"
#include "laptime/commands/views/common.h"
#include "laptime/compare/ranking.h"

namespace laptime {

RankingDetails log_details(const Ranking& ranking, const ViewOptions& options);

}  // namespace laptime
