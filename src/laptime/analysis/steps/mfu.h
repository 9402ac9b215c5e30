// A logged run's rate against its device's peak.
#pragma once

#include "laptime/analysis/steps/statistics.h"

namespace laptime {

/// `given` is what the user stated. Throws if that names a device or type with no known peak.
void add_mfu(StepStatistics& stats, const LoggedConfig& given, const DeviceTable& devices);

}  // namespace laptime
