// Splits each matched call into transfer and waiting, and says whom it waited for.
#pragma once

#include "laptime/analysis/job/clocks.h"

namespace laptime {

struct CallOutcome {
  /// The shortest duration among the call and those it met. Unknown if it met none.
  std::optional<Nanos> transfer;
  Nanos exposed_wait{};  ///< The part of the ledger's time, over all steady steps, that is waiting.
  /// Its waiting, hidden or not, less any time at which its device was waiting already.
  Nanos own_wait{};
  bool whole = false;  ///< It met all the traced ranks that it could have.
  /// Its send may have ended once the data was in a buffer, and so shows no bandwidth.
  bool is_buffered = false;
  CallRef last;  ///< The call that came last.
  /// Of the waiting, this much was passed on by `last` from a wait of its own, which goes back to
  /// the rank `origin`.
  float inherited = 0;
  std::uint32_t origin = 0;
  double bytes = -1;  ///< As nccl-tests counts them; negative if unknown.
};

/// For each call of each rank.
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
