// A device's memory over time, and what held it at the peak.
#pragma once

#include "laptime/analysis/rank/host_context.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

/// One for each device whose allocator was traced.
std::vector<MemoryProfile> memory_profiles(const Trace& trace, const HostContext& host);

}  // namespace laptime
