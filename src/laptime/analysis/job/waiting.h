// Splits each matched call into transfer and waiting, and finds the rank that it waited for.
//
// The rank that arrives last waits for no one, so the shortest call of a collective is all
// transfer. The rest of each longer call is waiting.
#pragma once

#include "laptime/analysis/job/clocks.h"

namespace laptime {

struct CallOutcome {
  /// The shortest duration among the calls of its collective. Unknown if the call was not matched.
  std::optional<Nanos> transfer;
  Nanos exposed_wait{};  ///< The part of the ledger's time, over all steady steps, that is waiting.
  /// The call's waiting, hidden or not, less any time at which its device was waiting already.
  Nanos own_wait{};
  bool whole = false;  ///< The call was matched on all the traced ranks of its group.
  /// The send may have ended once the data was in a buffer, and so shows no bandwidth.
  bool is_buffered = false;
  CallRef last;  ///< The call that arrived last.
  /// The share of the waiting that `last` passed on from a wait of its own, which goes back to the
  /// rank `origin`.
  float inherited = 0;
  std::uint32_t origin = 0;
  double bytes = -1;  ///< As nccl-tests counts them; negative if unknown.
};

/// The outcome of each call of each rank.
class Outcomes {
 public:
  Outcomes() = default;
  Outcomes(Ranks ranks, const Matching& matching, std::span<const Clock> clocks);

  const CallOutcome& operator[](CallRef ref) const { return by_rank_[ref.rank][ref.call]; }
  CallOutcome& operator[](CallRef ref) { return by_rank_[ref.rank][ref.call]; }

 private:
  std::vector<std::vector<CallOutcome>> by_rank_;
};

}  // namespace laptime
