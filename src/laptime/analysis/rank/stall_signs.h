// Tells what a stall of the host was for: by the names of the code that it was in, or else by how
// the rank's stalls fall.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

class StallSigns {
 public:
  explicit StallSigns(const TracedRank& rank);

  /// `frame` is the innermost Python function that covers the stall, or kNoRow.
  std::optional<Sign> of(Interval stall, Row frame, ScopeId scope);

 private:
  std::optional<Sign> of_frames(Row frame);
  std::optional<Sign> of_scope(ScopeId scope);
  void find_interruptions();

  const TracedRank& rank_;
  std::map<StringId, std::optional<Sign>> by_frame_;
  std::map<ScopeId, std::optional<Sign>> by_scope_;
  std::vector<Interval> interruptions_;  // in order
  Sign interrupter_ = Sign::kDescheduled;
};

}  // namespace laptime
