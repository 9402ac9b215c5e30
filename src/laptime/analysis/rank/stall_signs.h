// Tells what a stall of the host was for: by the names of the code that it was in, or else by how
// the rank's stalls fall.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

class StallSigns {
 public:
  explicit StallSigns(const TracedRank& rank);

  /// Cuts a stall on `lane` where the functions that bear signs begin and end.
  [[nodiscard]] std::vector<Interval> split(LaneId lane, Interval stall) const;
  /// `stall` must be one of those pieces.
  std::optional<Sign> of(LaneId lane, Interval stall, ScopeId scope);
  std::optional<Sign> of_scope(ScopeId scope);

 private:
  struct SignedSpan : Interval {
    Sign sign;
  };

  [[nodiscard]] std::span<const SignedSpan> frames_from(LaneId lane, Nanos time) const;
  void find_signed_frames();
  void find_interruptions();

  const TracedRank& rank_;
  std::map<LaneId, std::vector<SignedSpan>> frames_;  // the outermost, in order
  std::map<ScopeId, std::optional<Sign>> by_scope_;
  std::vector<Interval> interruptions_;  // in order
  Sign interrupter_ = Sign::kDescheduled;
};

}  // namespace laptime
