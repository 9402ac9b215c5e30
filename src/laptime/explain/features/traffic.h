// A job's traffic by collective operation, and how two jobs differ in it.
#pragma once

#include "laptime/explain/features/line_group.h"
#include "laptime/model/job.h"

namespace laptime {

/// The traffic of one operation, over all sizes and groups. Its amounts are per step, as a mean
/// over all the job's devices.
struct OperationTraffic {
  /// The parts of `busy`, which are known once calls are matched with other ranks'.
  struct Split {
    Nanos transfer{};
    Nanos wait{};
  };

  CollectiveTraffic main;  ///< The traffic at the size that takes longest.
  double calls = 0;
  bool one_size = true;
  Nanos busy{};
  Nanos under_compute{};
  std::optional<Split> split;
};

/// Returns nothing if the job does not run `operation`.
std::optional<OperationTraffic> traffic_of(const Job& job, const std::string& operation);

/// One collective operation, such as all_reduce, in the two runs.
struct CollectiveChange {
  std::string operation;
  Nanos delta{};  ///< The change of its time in the ledger.
  /// Whether both ledgers have it. An old saved profile has no traffic, even for what it ran.
  bool in_both = false;
  std::optional<OperationTraffic> a;
  std::optional<OperationTraffic> b;

  [[nodiscard]] bool same_volume() const {
    return a && b && is_near(a->calls, b->calls, 1e-3) && a->main.bytes == b->main.bytes &&
           a->main.group.size == b->main.group.size;
  }
};

/// Returns the operations in `comm`, which must have lines. The largest change in the direction of
/// `delta` comes first.
std::vector<CollectiveChange> collective_changes(const Job& a, const Job& b, const LineGroup& comm,
                                                 Nanos delta);

}  // namespace laptime
