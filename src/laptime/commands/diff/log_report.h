// The report of `laptime diff` on logs, and on wall times.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/pair.h"
#include "laptime/explain/log_diff.h"

namespace laptime {

Report log_diff_report(const RunPair& pair, const LogDiff& diff, const ViewOptions& options);

/// Returns the verdict on logged steps or wall times, with both times and what they are means of.
Paragraph log_headline(const RunPair& pair, const Judgement& judgement);

}  // namespace laptime
