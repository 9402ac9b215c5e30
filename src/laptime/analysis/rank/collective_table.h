// Lists a rank's collectives.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

/// Returns the index in the table's calls of each work that is communication.
std::map<Row, std::uint32_t> collective_numbers(const TracedRank& rank);

/// For a trace with no device work, the table lists the collectives that the host ran.
CollectiveTable collective_table(const TracedRank& rank);

}  // namespace laptime
