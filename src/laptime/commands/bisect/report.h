// The report of `laptime bisect`.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/measure/bisect/bisect.h"

namespace laptime {

/// Reads the traced records of the search. `checkout` is null unless that was of revisions.
Report bisect_report(const Bisection& found, const Repository* checkout, const SearchLimits& limits,
                     const ViewOptions& options);

}  // namespace laptime
