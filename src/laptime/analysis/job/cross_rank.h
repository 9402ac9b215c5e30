// Analyses what only the ranks taken together can tell: waiting, stragglers, traffic, topology,
// clocks and the critical path.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Warns of collectives that were not matched, and of clocks that disagree.
void warn_of_matching_problems(const MatchedCollectives& collectives, const std::string& name,
                               Warnings& warnings);

/// Also splits the ledgers' collectives into transfer and waiting, and adds to the warnings.
CrossRankAnalysis analyze_across_ranks(Profile& profile, const std::string& name,
                                       const Selection& selection);

}  // namespace laptime
