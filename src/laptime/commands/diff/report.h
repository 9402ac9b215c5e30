// The report of `laptime diff`: the answer first, then the evidence.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pair.h"

namespace laptime {

Report diff_report(const RunPair& pair, const ViewOptions& options = {});

}  // namespace laptime
