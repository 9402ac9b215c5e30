// The report of `laptime diff`: the answer first, then the evidence.
#pragma once

#include "laptime/diff/diff.h"
#include "laptime/views/common.h"

namespace laptime {

Report diff_report(const Diff& diff, const ViewOptions& options = {});

}  // namespace laptime
