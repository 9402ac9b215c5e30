// Finds the ranks that made the others wait, and what they were doing in that time.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// Compute, copies, or idle time of one reason.
using KindOfTime = std::pair<Tier, std::string>;
KindOfTime kind_of_time(const LineKey& key);

struct Stragglers {
  std::vector<int> ranks;  ///< All of the job's stragglers.
  /// The stragglers that cost the selected ranks and stage time, the worst first.
  std::vector<Straggler> selected;
  /// The ledger's time in collectives beyond what the latest straggler itself spends in them.
  Nanos cost{};
};

/// The late ranks are stragglers if they cause far more waiting than the others do, or are late by
/// much of the step.
Stragglers find_stragglers(const MatchedCollectives& collectives, const Selection& selection);

}  // namespace laptime
