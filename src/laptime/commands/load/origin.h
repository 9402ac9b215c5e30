// Tells which benchmark a command of `laptime load` was written for.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime::cli {

/// Sets the plan's benchmark and origin: by `like`, or else by a backend or a task that only one
/// benchmark has, or else by such options among the `words`. Throws if those are of both.
void settle_benchmark(std::optional<Benchmark> like, const std::vector<std::string>& words,
                      LoadPlan& plan);

}  // namespace laptime::cli
