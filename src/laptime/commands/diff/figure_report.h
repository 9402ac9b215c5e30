// The report of `laptime diff` on benchmarks' results, which have figures and no steps.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pair.h"
#include "laptime/explain/load_diff.h"

namespace laptime {

Report figure_diff_report(const RunPair& pair, const std::optional<LoadDiff>& of_requests,
                          const ViewOptions& options);

/// Returns the verdict on the compared figure, with both its values.
Paragraph figure_headline(const RunPair& pair);

}  // namespace laptime
