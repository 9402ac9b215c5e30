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
  Row call = kNoRow;  ///< The runtime call to blame, if there is one.
};

/// The times at which the host was not launching work, and why. A rank has one of these.
class HostActivity {
 public:
  /// A time without launches is a stall from this length on. A busy loop launches far more often.
  static constexpr Nanos kMinStall = 1ms;

  HostActivity(const Trace& trace, Interval capture, const Links& links,
               std::optional<LaneId> main_lane);

  /// Cuts `interval` into pieces, each with one reason, and visits them in order. The first layer
  /// that covers a time explains it, and a time that none covers is kLaunchBound.
  void explain(Interval interval, const std::function<void(const IdlePiece&)>& visit,
               std::size_t layer = 0) const;

  /// Returns how much of `interval` the host spent compiling.
  [[nodiscard]] Nanos compiling(Interval interval) const;

  /// Returns four lists, each in order of time: compiling, allocating, blocking and stalls.
  [[nodiscard]] const auto& layers() const { return layers_; }
  /// Returns the calls in which the host can wait for the device, sorted by end.
  [[nodiscard]] const PagedTable<IdlePiece>& blocking_calls() const { return blocking_calls_; }

 private:
  static constexpr std::size_t kLayers = 4;

  /// Returns the first piece of a layer that ends after `time`.
  [[nodiscard]] std::size_t piece_after(std::size_t layer, Nanos time) const;

  std::vector<PagedTable<IdlePiece>> layers_;  // by IdleReason; each disjoint and in order
  PerSeat<std::array<std::size_t, kLayers>> hints_;
  PagedTable<IdlePiece> blocking_calls_;
};

/// Explains one device's idle gaps, in order of time.
///
/// A host that blocks gives up its lead over the device. Short gaps after that would have been
/// hidden by the lead, so they are charged to the blocking call, up to the time that it blocked.
class IdleTracker {
 public:
  IdleTracker(const Trace& trace, const Links& links, const HostActivity& host)
      : trace_(trace), links_(links), host_(host) {}

  /// Explains `gap`, which the work `next` ends; `next` is kNoRow if no work does. Gaps must come
  /// in order.
  void explain(Interval gap, Row next, const std::function<void(const IdlePiece&)>& visit);
  /// Must be called for each work, after the gap before it has been explained.
  void note_work(Row work);

 private:
  void collect_blocking_calls(Nanos until);
  void charge_launches(IdlePiece piece, Nanos gap_start,
                       const std::function<void(const IdlePiece&)>& visit);

  const Trace& trace_;
  const Links& links_;
  const HostActivity& host_;
  std::size_t next_blocking_call_ = 0;
  std::size_t next_lost_ = 0;
  Nanos lost_lead_{};  // what blocking calls took from the host's lead, less what has been charged
  IdlePiece last_blocking_call_{{kEarliestTime, kEarliestTime}};  // the latest blocking call
  IdlePiece costliest_;  // the call that is blamed for the lost lead
};

}  // namespace laptime
