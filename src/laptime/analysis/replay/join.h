// Joins the ranks' graphs at the collectives that were matched.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Joins the graphs of the whole captures. Returns nothing unless every rank has one.
std::optional<JoinedGraph> join_captures(const MatchedCollectives& collectives);

/// Joins the step graphs of the selected ranks. Returns nothing unless each has a steady step in
/// its graph. A collective keeps its recorded waiting where the other ranks' steps are not there.
std::optional<JoinedGraph> join_steps(const MatchedCollectives& collectives,
                                      const Selection& selection);

}  // namespace laptime
