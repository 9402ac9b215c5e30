// Findings: the time that one run alone shows could be won back.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/explain/explanation.h"

namespace laptime {

struct Finding : Explanation {
  std::vector<std::string> lines;  ///< The ids of its ledger lines. No line is in two findings.
};

/// Returns the findings that are worth more than 1% of the step, the largest first.
std::vector<Finding> find_findings(const Job& job, const Roofline& roofline);

}  // namespace laptime
