// How far the change between two runs' mean steps may be off by chance.
#pragma once

#include <optional>

#include "laptime/analysis/verdict/verdict.h"

namespace laptime {

/// Its standard error. Steps at the same place often do the same work, such as a checkpoint, so
/// what they share is no noise. It looks for a closer match only while the noise is above `enough`.
std::optional<double> noise_of_change(const Timing& a, const Timing& b, double enough);

}  // namespace laptime
