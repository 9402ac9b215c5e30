// Decides which steps count in means, and says why others do not.
#pragma once

#include "laptime/analysis/rank/steps.h"

namespace laptime {

/// Fills `steps.uses` and `steps.doubtful`. At least one step ends up steady.
void assign_uses(const Trace& trace, const Links& links, std::optional<std::size_t> skip,
                 Steps& steps, Warnings& warnings);

/// How many of the leading `durations` are warm-up. Never all of them.
std::size_t warmup_count(const std::vector<Nanos>& durations);

}  // namespace laptime
