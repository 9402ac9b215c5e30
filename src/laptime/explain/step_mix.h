// The cause `step-mix`: other kinds of step, or other shares or sizes of them.
#pragma once

#include "laptime/explain/causes.h"

namespace laptime {

/// The name of the line that has what the mix adds to a mean step.
constexpr const char* kMixLine = "mix of steps";

/// Words a change of `time` that comes from the mix, unless it is too small to name. Unless that is
/// 0, the judgement must have kinds. The cause has no claims yet.
std::optional<Cause> step_mix_cause(const Judgement& judgement, Nanos time, const SideNames& names);

/// Returns "every 4 steps", or "in 1 of 4 steps" where no period shows.
std::string how_often(const GroupTimes& kind, const StepKinds& all);

}  // namespace laptime
