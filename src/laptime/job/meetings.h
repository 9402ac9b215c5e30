// All that matching a job's collectives gives, call by call.
#pragma once

#include "laptime/job/waiting.h"

namespace laptime {

/// It refers to the ranks, which must outlive it.
struct Meetings {
  explicit Meetings(Ranks all);

  [[nodiscard]] bool is_of_unknown_group(CallRef ref) const;

  Ranks ranks;
  Matching matching;
  std::vector<Clock> clocks;
  Outcomes outcomes;
  /// Calls that name no group did not end together, and so were left unmatched.
  bool has_unknown_groups = false;
};

/// The ranks and the annotation that a report is about.
struct Selection {
  std::optional<int> rank;
  std::optional<std::string> stage;

  [[nodiscard]] bool has(const RankProfile& one) const { return !rank || one.rank == *rank; }
  [[nodiscard]] bool has(const LineKey& key) const { return !stage || in_stage(key, *stage); }
};

}  // namespace laptime
