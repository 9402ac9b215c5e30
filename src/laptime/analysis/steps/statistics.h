// Works out a log's StepStatistics.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/analysis/steps/trends.h"
#include "laptime/model/job.h"
#include "laptime/model/steps/log.h"

namespace laptime {

struct StatisticsOptions {
  std::optional<std::size_t> skip;
  Selection selection;
  LogSetting setting;  ///< It comes before the log's own.
};

/// Throws if the log has no such rank or stage.
StepStatistics step_statistics(StepLog log, const StatisticsOptions& options,
                               const DeviceTable& devices);

}  // namespace laptime
