// The report of `laptime diff` on traces.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pair.h"
#include "laptime/explain/diff.h"
#include "laptime/explain/load_diff.h"

namespace laptime {

Report trace_diff_report(const RunPair& pair, const Diff& diff,
                         const std::optional<LoadDiff>& of_requests, const ViewOptions& options);

}  // namespace laptime
