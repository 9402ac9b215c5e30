// What a diff says of a history that stands as its A.
#pragma once

#include "laptime/compare/history/baseline.h"
#include "laptime/report/report.h"

namespace laptime {

/// Adds a sentence after the headline, and the member `history`.
void add_baseline(const Baseline& baseline, Report& report);

}  // namespace laptime
