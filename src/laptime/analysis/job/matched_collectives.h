// All that matching a job's collectives gives, call by call.
#pragma once

#include "laptime/analysis/job/waiting.h"

namespace laptime {

/// It refers to the ranks, which must outlive it.
struct MatchedCollectives {
  explicit MatchedCollectives(Ranks all);

  [[nodiscard]] bool is_of_unknown_group(CallRef ref) const;

  Ranks ranks;
  Matching matching;
  std::vector<Clock> clocks;
  Outcomes outcomes;
  /// Calls that name no group did not end together, and so were left unmatched.
  bool has_unknown_groups = false;
};

}  // namespace laptime
