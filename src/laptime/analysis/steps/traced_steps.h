// Turns a trace's steps into a StepLog, so that one code gives the statistics of traces and logs.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"
#include "laptime/model/steps/log.h"

namespace laptime {

StepLog log_of(const Job& job, const DeviceTable& devices);

}  // namespace laptime
