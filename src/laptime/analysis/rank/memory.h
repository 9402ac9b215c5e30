// Follows a device's allocated memory over time, and finds what held it at the peak.
#pragma once

#include "laptime/analysis/rank/host_context.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

/// Returns a profile for each device whose allocator was traced. Its times count from `origin`.
std::vector<MemoryProfile> memory_profiles(const Trace& trace, const HostContext& host,
                                           Nanos origin);

}  // namespace laptime
