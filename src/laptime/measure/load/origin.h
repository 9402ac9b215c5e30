// Tells whether a command line of `laptime load` was written for vLLM's benchmark or for SGLang's.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Sets the plan's benchmark and origin. `like` decides if it is given; then a backend or a task
/// that only one benchmark has; then such options among the `words`. Throws if the words have
/// options of both.
void resolve_benchmark(std::optional<Benchmark> like, const std::vector<std::string>& words,
                       LoadPlan& plan);

}  // namespace laptime
