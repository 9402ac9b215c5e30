// Lists a rank's collectives.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

/// Returns the rows of the work that is communication, in the order of the table's calls.
std::vector<Row> collective_rows(const TracedRank& rank);

/// For a trace with no device work, the table lists the collectives that the host ran.
CollectiveTable collective_table(const TracedRank& rank);

}  // namespace laptime
