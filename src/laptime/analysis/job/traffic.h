// A job's collectives by group, operation and size.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// The longest first.
std::vector<Traffic> find_traffic(const MatchedCollectives& collectives,
                                  const Selection& selection);

/// Rows that differ in nothing but which group of one kind ran them, as one. It has no ranks.
std::vector<Traffic> merge_groups(const std::vector<Traffic>& rows);

/// "all-to-all", "send and receive".
std::string operation_words(std::string_view operation);

}  // namespace laptime
