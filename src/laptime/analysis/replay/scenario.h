// A change to a job, in the terms in which it can be replayed.
#pragma once

#include <map>
#include <set>

#include "laptime/analysis/replay/replay.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

/// What becomes of a time. Each member is a multiple of that time.
struct Scale {
  double factor = 1;
  double error = 0;    ///< Half the width of a 90% interval.
  double added = 0;    ///< Other work that comes after it, such as a new collective.
  double overrun = 0;  ///< How much further the interval reaches above than below.
};

/// With no member set, it is the job as it runs without the profiler.
struct Scenario {
  /// By the key of a ledger line. A line of idle time stands for the host's time that has its
  /// reason and scope, whether or not the device waited for that.
  std::map<LineKey, Scale> lines;
  /// Further factors for single ranks, by their number and a key that is reduced `by_activity`.
  std::map<std::pair<int, LineKey>, double> rank_factors;
  double host_factor = 1;   ///< On the host's time between launches, apart from its pauses.
  double host_error = 0;    ///< More than usual, as a share of that time.
  double more_host_ns = 0;  ///< In each step, spread over its launches.
  std::set<IdleReason> without_waits;
  bool pins_uploads = false;
  bool uses_graphs = false;
  Waiting waiting = Waiting::kForAll;

  [[nodiscard]] Scale of(const LineKey& key) const;
  [[nodiscard]] Scale of(const LineKey& key, int rank) const;
};

/// Returns a ledger line's key as the graphs have it, before a collective's line was split.
LineKey graph_key(LineKey key);

}  // namespace laptime
