// Finds where on the host each step begins.
#pragma once

#include "laptime/analysis/rank/links.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

struct Markers {
  StepSource source = StepSource::kMarkers;
  std::vector<Nanos> times;  ///< The start of each step, then the end of the last.
  std::optional<LaneId> lane;
  std::vector<std::optional<std::uint32_t>> numbers;  ///< The profiler's own, if it has them.
  std::string name;
  /// Much of the loop lies between the end of one marker and the start of the next.
  bool sparse = false;
  std::vector<std::size_t> before_gaps;  ///< Steps after which the profiler's numbering jumps.
};

/// Takes the steps from annotations. Without those it looks for a period in the launches, and
/// without one the whole capture is one step. Throws if nothing is called `name`.
Markers find_markers(const Trace& trace, const Links& links,
                     const std::optional<std::string>& name);

}  // namespace laptime
