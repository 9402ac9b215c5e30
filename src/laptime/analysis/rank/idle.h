// Charges a device's idle gaps to what the host was doing meanwhile.
#pragma once

#include <array>
#include <functional>

#include "laptime/analysis/rank/links.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

/// A launch takes this long to reach the device; beyond it, the work is waiting in the queue.
constexpr Nanos kLaunchLatency = 20us;

struct IdlePiece : Interval {
  IdleReason reason = IdleReason::kUnknown;
  Row call = kNoRow;  ///< The one to blame, if any is.
};

/// The times at which the host was not launching work, and why. One for each rank.
class HostActivity {
 public:
  /// A stretch without launches is a stall from this length on.
  static constexpr Nanos kShortestStall = 1ms;

  HostActivity(const Trace& trace, Interval capture, const Links& links,
               std::optional<LaneId> main_lane);

  /// Cuts `interval` into pieces, in order. What nothing else explains is kLaunchBound.
  void explain(Interval interval, const std::function<void(const IdlePiece&)>& visit,
               std::size_t layer = 0) const;

  /// Compiling, allocating, blocking and stalls, each in order.
  [[nodiscard]] const auto& layers() const { return layers_; }
  /// The calls in which the host can wait for the device, by their ends.
  [[nodiscard]] const std::vector<IdlePiece>& blockers() const { return blockers_; }

 private:
  std::array<std::vector<IdlePiece>, 4> layers_;  // by IdleReason; each disjoint and in order
  std::vector<IdlePiece> blockers_;
};

/// Follows one device through time.
///
/// A host that blocks gives up its lead over the device. Short gaps after that would have been
/// hidden by the lead, so they are charged to the blocking call, up to the time that it blocked.
class IdleTracker {
 public:
  IdleTracker(const Trace& trace, const Links& links, const HostActivity& host)
      : trace_(trace), links_(links), host_(host) {}

  /// Explains `gap`, which `next` ends; kNoRow if no work does. Gaps must come in order.
  void explain(Interval gap, Row next, const std::function<void(const IdlePiece&)>& visit);
  /// Must hear of each work, after the gap before it.
  void note_work(Row work);

 private:
  void collect_blockers(Nanos until);
  void charge_launches(IdlePiece piece, Nanos gap_start,
                       const std::function<void(const IdlePiece&)>& visit);

  const Trace& trace_;
  const Links& links_;
  const HostActivity& host_;
  std::size_t next_blocker_ = 0;
  std::size_t next_lost_ = 0;
  Nanos lost_lead_{};
  IdlePiece blocker_{{kEarliestTime, kEarliestTime}};  // the latest
  IdlePiece costliest_;                                // of those that the lead was lost to
};

}  // namespace laptime
