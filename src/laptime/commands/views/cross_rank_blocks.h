// A job's ranks, collectives and critical path as sentences and tables, for people. A table with
// nothing to say has no rows.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {

/// Says which ranks there are, how they work together, and whether their clocks agree.
std::vector<std::string> cross_rank_sentences(const Job& job);

/// The columns are compute, transfer, waiting, copies and idle time. Where waiting is unknown, all
/// of the collectives' time is given as a bound on their transfer.
std::vector<Column> breakdown_columns();
List breakdown_cells(const Breakdown& times);

constexpr const char* kTrafficTitle = "Collectives, per step and rank, hidden or not";
std::vector<Column> traffic_columns();
List traffic_cells(const CollectiveTraffic& traffic);
/// If the roofline has measured collectives, the table shows each row's share of those.
Table traffic_table(const Job& job, const Roofline* roofline = nullptr);

/// Lists stragglers first, then the ranks that wait least.
Table ranks_table(const Job& job);
Table roles_table(const Job& job);
Table critical_path_table(const Job& job);
Table what_if_table(const Job& job);

}  // namespace laptime
