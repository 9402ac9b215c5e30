// Ranks, collectives and the critical path, for people. A table with nothing to say has no rows.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {

/// Which ranks there are, how they work together, and whether their clocks agree.
std::vector<std::string> teamwork_lines(const Job& job);

/// Compute, transfer, waiting, copies and idle time. Comm that is not split is one figure.
std::vector<Column> breakdown_columns();
List breakdown_cells(const Breakdown& times);

constexpr const char* kTrafficTitle = "Collectives, per step and rank, hidden or not";
std::vector<Column> traffic_columns();
List traffic_cells(const Traffic& traffic);
/// With a roofline that has measured collectives, it shows their share of those.
Table traffic_table(const Job& job, const Roofline* roofline = nullptr);

/// Stragglers first, then those that wait least.
Table ranks_table(const Job& job);
Table roles_table(const Job& job);
Table critical_path_table(const Job& job);
Table what_if_table(const Job& job);

}  // namespace laptime
