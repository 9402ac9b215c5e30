// A device's memory over time, and what held it at the peak.
#pragma once

#include "laptime/analysis/host_context.h"
#include "laptime/profile/profile.h"

namespace laptime {

/// One for each device whose allocator was traced.
std::vector<MemoryProfile> memory_profiles(const Trace& trace, const HostContext& host);

}  // namespace laptime
