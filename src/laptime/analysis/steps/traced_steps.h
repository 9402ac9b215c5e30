// A trace's steps, as if they had been logged, so that the two can be set side by side.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"
#include "laptime/model/steps/log.h"

namespace laptime {

StepLog log_of(const Job& job, const DeviceTable& devices);

}  // namespace laptime
