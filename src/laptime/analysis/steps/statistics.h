// Works out the statistics of a log's steps: the mean step, its spread, rates and coverage.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/analysis/steps/trends.h"
#include "laptime/model/job.h"
#include "laptime/model/steps/log.h"

namespace laptime {

struct StatisticsOptions {
  std::optional<std::size_t> skip;  ///< How many steps are warm-up, in place of the estimate.
  Selection selection;
  LoggedConfig setting;  ///< What the user stated. It overrides what the log states.
};

/// Throws if the log has no such rank or stage.
StepStatistics step_statistics(StepLog log, const StatisticsOptions& options,
                               const DeviceTable& devices);

}  // namespace laptime
