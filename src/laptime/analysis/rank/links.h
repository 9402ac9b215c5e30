// Ties device work to the calls that launched it.
#pragma once

#include <vector>

#include "laptime/analysis/rank/nesting.h"

namespace laptime {

/// The launch time of work that was queued before the capture began.
constexpr Nanos kBeforeCapture = Nanos::min();

struct Links {
  PagedTable<Row> launch;            ///< For each work, its call, if that was captured.
  PagedTable<Nanos> launched;        ///< For each work, when it counts as launched.
  PagedTable<bool> has_work;         ///< For each call.
  PagedTable<Nanos> lost;            ///< The launch times of kernels that never appear, in order.
  std::size_t lost_with_launch = 0;  ///< How many of those kernels have a recorded launch.
  std::size_t partial_replays = 0;   ///< Graph launches that lost some of their kernels.
  std::size_t relinked = 0;          ///< Kernels tied to a launch by order, and not by id.

  /// Returns nothing for work that has no recorded launch.
  [[nodiscard]] std::optional<Call> launch_of(const Trace& trace, Row work) const {
    if (launch[work] == kNoRow) return std::nullopt;
    return trace.calls[launch[work]];
  }
};

Links link(const Trace& trace);

}  // namespace laptime
