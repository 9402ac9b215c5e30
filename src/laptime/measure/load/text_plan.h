// The defaults of vLLM's and SGLang's benchmarks of text, and what a load of text refuses.
#pragma once

#include "laptime/measure/load/options.h"

namespace laptime {

/// Completes a plan whose benchmark and API are known. Throws if the options do not go together.
void resolve_text_plan(const LoadArguments& given, LoadPlan& plan, Warnings& warnings);

/// Sends conversations as chat, unless the user chose an API.
void prefer_chat(LoadPlan& plan);

}  // namespace laptime
