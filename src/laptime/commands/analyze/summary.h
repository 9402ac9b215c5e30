// The opening of `laptime analyze`'s report.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns the headline, which splits the step's time, and a paragraph on what was measured.
std::vector<Block> analyze_summary(const Job& job, const Roofline& roofline);

}  // namespace laptime
