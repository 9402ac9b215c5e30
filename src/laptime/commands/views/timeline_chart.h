// Draws a typical step of one job, or of two, with a lane for each thread and stream.
#pragma once

#include "laptime/model/job.h"
#include "laptime/report/chart.h"

namespace laptime {

struct NamedJob {
  std::string name;  ///< Empty if it is the chart's only job.
  const Job* job;
};

/// The chart's size is bounded, however many ranks and events there are. Stragglers come first, and
/// the first ranks keep the most detail.
Chart timeline_chart(const std::vector<NamedJob>& jobs);

}  // namespace laptime
