// The parts of a load's report on its turns, its prefix cache and the server's metrics.
#pragma once

#include "laptime/measure/load/session.h"
#include "laptime/report/report.h"

namespace laptime {

/// It has no rows unless there were later turns. Beyond `max_turns`, it gives only the last.
Table turns_table(const LoadFigures& figures, std::size_t max_turns);

/// Each returns no sentence where there is nothing to say.
std::vector<std::string> traffic_sentences(const LoadPlan& plan, const LoadPoint& point);
std::vector<std::string> server_sentences(const LoadPoint& point);

/// Draws the server's queue and batch over the round.
std::optional<Chart> server_chart(const LoadPoint& point);

}  // namespace laptime
