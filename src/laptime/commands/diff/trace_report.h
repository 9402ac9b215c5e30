// The report of `laptime diff` on traces.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pair.h"
#include "laptime/explain/diff.h"

namespace laptime {

Report trace_diff_report(const RunPair& pair, const Diff& diff, const ViewOptions& options);

}  // namespace laptime
