// What a load sent, so that a reader or `compare` can tell it from another benchmark's.
#pragma once

#include "laptime/measure/load/session.h"

namespace laptime {

/// The stored result's `sent`; see docs/load.md.
Object sent_data(const LoadResult& result);

/// "Requests were those of vLLM's benchmark: prompts of 1024 tokens, and replies of 128."
std::string sent_sentence(const LoadPlan& plan);

/// Takes the plan's secrets out of fields that the user gave.
void redact_members(Object& fields, const LoadPlan& plan);

}  // namespace laptime
