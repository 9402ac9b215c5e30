// Where on the host each step begins.
#pragma once

#include "laptime/analysis/links.h"
#include "laptime/profile/profile.h"

namespace laptime {

struct Markers {
  StepSource source = StepSource::kMarkers;
  std::vector<Nanos> times;  ///< The start of each step, then the end of the last.
  std::optional<LaneId> lane;
};

/// From annotations; failing that, from a period in the launches; failing that, the whole capture.
/// Throws if nothing is called `name`.
Markers find_markers(const Trace& trace, const Links& links,
                     const std::optional<std::string>& name);

/// Whether `span_name` is `name`, alone or with a counter: "step", "step#3", "step_3", "step 3".
bool is_named(std::string_view span_name, std::string_view name);

}  // namespace laptime
