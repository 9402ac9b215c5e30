// Decides which of a trace's steps count in means, and warns of those that the trace shows only in
// part. The rules for warm-up are in steps/warmup.h, and are shared with logs.
#pragma once

#include "laptime/analysis/rank/steps.h"

namespace laptime {

/// Fills `steps.uses` and `steps.doubtful`. At least one step ends up steady.
void mark_whole_steps(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings);

/// Marks the leading steps of each kind that do not count. At least one step stays steady.
void mark_leading_steps(const Trace& trace, const Links& links, std::optional<std::size_t> skip,
                        Steps& steps, Warnings& warnings);

}  // namespace laptime
