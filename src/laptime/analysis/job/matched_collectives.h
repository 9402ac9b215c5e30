// A job's collectives once they are matched across ranks: which calls belong together, the ranks'
// clocks, and how long each call waited.
#pragma once

#include "laptime/analysis/job/waiting.h"

namespace laptime {

/// This refers to the ranks, which must outlive it.
struct MatchedCollectives {
  explicit MatchedCollectives(Ranks all);

  [[nodiscard]] bool is_of_unknown_group(CallRef ref) const;

  Ranks ranks;
  Matching matching;
  std::vector<Clock> clocks;
  Outcomes outcomes;
  /// True if the calls that name no group did not end together, and so were left unmatched.
  bool has_unknown_groups = false;
};

}  // namespace laptime
