// Findings: the time that one run alone shows could be won back.
#pragma once

#include "laptime/explain/detectors/detectors.h"

namespace laptime {

struct Finding : Explanation {
  std::vector<std::string> lines;  ///< The ids of the ledger lines that it has the most of.
  /// The step without the profiler once this is mended, if the job can be replayed.
  std::optional<Estimate> predicted_step;
  std::string forecast;  ///< A sentence on that.
};

/// Returns the findings that are worth a user's time, in order of their predicted steps;
/// without those, the largest first.
std::vector<Finding> find_findings(const Job& job, const Roofline& roofline,
                                   const Thresholds& thresholds = {},
                                   std::span<const RunDetector> detectors = kRunDetectors);

}  // namespace laptime
