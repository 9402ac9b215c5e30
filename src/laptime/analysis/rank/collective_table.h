// Lists a rank's collectives.
#pragma once

#include "laptime/analysis/rank/rank_facts.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

/// The rows of the work that is communication, in the order of the table's calls.
std::vector<Row> collective_rows(const RankFacts& rank);

/// With no device work, it lists the collectives that the host ran.
CollectiveTable collective_table(const RankFacts& rank);

}  // namespace laptime
