// The body of a request for text, as the plan's benchmark would write it.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/load/prompt.h"

namespace laptime {

/// Returns the fields that say how a reply is sampled and ended: the benchmark's defaults, and then
/// the user's options.
Object sampling_fields(const LoadPlan& plan);

/// Returns the fields that requests have by default and can do without. The user gave none of them.
std::vector<std::string> optional_fields(const LoadPlan& plan);

/// Returns the length of reply that the request asks for, which `--extra-body` may set too.
int asked_tokens(const LoadPlan& plan, const Prompt& prompt, RequestId id);

Object text_body(const LoadPlan& plan, const Prompt& prompt, RequestId id);

}  // namespace laptime
