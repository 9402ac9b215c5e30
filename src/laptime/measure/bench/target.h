// Describes the device that a benchmark runs on.
#pragma once

#include "laptime/measure/bench/backend/device.h"
#include "laptime/model/bench/rows.h"

namespace laptime::bench {

Target describe_target(const DeviceInfo& device, const Environment& environment);

}  // namespace laptime::bench
