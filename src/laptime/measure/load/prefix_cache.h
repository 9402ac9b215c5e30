// The server's prefix cache: the hits that the traffic allows, and emptying it.
#pragma once

#include <deque>

#include "laptime/measure/load/measurement.h"
#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// Divides the text of a file's prompt into blocks.
std::vector<PromptBlock> blocks_of(const Prompt& prompt);

/// Sets each request's `reusable_tokens`: those that a cache without limit would hold, since an
/// earlier request of the round began with them or was answered with them.
void count_reusable_tokens(std::deque<Measurement>& requests);

/// Throws if the server does not empty its cache.
void flush_prefix_cache(HttpLoop& loop, const LoadPlan& plan);

}  // namespace laptime
