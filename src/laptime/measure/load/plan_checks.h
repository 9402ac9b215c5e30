// Where a load cannot be, or may not be, what the other benchmark would have sent.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/measure/load/file_prompts.h"

namespace laptime {

/// Once the server is known. If the command could be either benchmark's, it warns; or throws, if an
/// option that was given has two meanings.
void check_origin(const LoadPlan& plan, Warnings& warnings);

/// Throws if the file holds what the plan cannot send.
void check_entries(const FilePrompts& file, const LoadPlan& plan);

/// After the last round of a load of text.
Warnings file_doubts(const FilePrompts& file, const LoadPlan& plan);

}  // namespace laptime
