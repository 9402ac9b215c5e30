// The defaults of the diffusion benchmarks, and what a load of images or videos refuses.
#pragma once

#include "laptime/measure/load/options.h"

namespace laptime {

/// Completes a plan whose benchmark and API are known. Throws if the options do not go together.
void resolve_media_plan(const LoadArguments& given, LoadPlan& plan, Warnings& warnings);

}  // namespace laptime
