// Findings: the time that one run alone shows could be won back.
#pragma once

#include "laptime/explain/detectors/detectors.h"

namespace laptime {

struct Finding : Explanation {
  std::vector<std::string> lines;  ///< The ids of the ledger lines that it has the most of.
};

/// Returns the findings that are worth a user's time, the largest first.
std::vector<Finding> find_findings(const Job& job, const Roofline& roofline,
                                   const Thresholds& thresholds = {},
                                   std::span<const RunDetector> detectors = kRunDetectors);

}  // namespace laptime
