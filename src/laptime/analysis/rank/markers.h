// Where on the host each step begins.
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
  bool sparse = false;  ///< Much of the loop lies between the end of one and the start of the next.
  std::vector<std::size_t> before_gaps;  ///< Steps after which the profiler's numbering jumps.
};

/// From annotations; failing that, from a period in the launches; failing that, the whole capture.
/// Throws if nothing is called `name`.
Markers find_markers(const Trace& trace, const Links& links,
                     const std::optional<std::string>& name);

}  // namespace laptime
