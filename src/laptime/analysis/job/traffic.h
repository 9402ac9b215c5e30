// Adds up a job's collectives by group, operation and size.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Returns the rows with the most time first.
std::vector<CollectiveTraffic> find_traffic(const MatchedCollectives& collectives,
                                            const Selection& selection);

/// Merges the rows that differ only in which group of one kind ran them. A merged row lists no
/// ranks.
std::vector<CollectiveTraffic> merge_groups(const std::vector<CollectiveTraffic>& rows);

/// Spells an operation for a sentence: "all-to-all", "send and receive".
std::string operation_words(std::string_view operation);

}  // namespace laptime
