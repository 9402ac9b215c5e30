// Refuses, or warns of, a load that differs from what vLLM's or SGLang's benchmark would send.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/measure/load/file_prompts.h"

namespace laptime {

/// Warns if the command line could be either benchmark's, and throws if one of its options then has
/// two meanings. Call it once the server is known.
void check_origin(const LoadPlan& plan, Warnings& warnings);

/// Throws if the file holds what the plan cannot send.
void check_entries(const FilePrompts& file, const LoadPlan& plan);

/// Returns the warnings about a file of prompts. Call it after the last round of a load of text.
Warnings file_warnings(const FilePrompts& file, const LoadPlan& plan);

}  // namespace laptime
