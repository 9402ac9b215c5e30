// How far the change between two runs' means may be off by chance.
#pragma once

#include <optional>

#include "laptime/analysis/verdict/timing.h"
#include "laptime/model/run.h"

namespace laptime {

/// Returns half the width of Welch's 95% interval for the change, if both errors are known.
std::optional<double> margin_of_change(const Figure& a, const Figure& b);

/// The same for two runs' mean steps.
std::optional<double> margin_of_change(const Timing& a, const Timing& b);

/// Returns the standard error of the change. Steps at the same place often do the same work, such
/// as a checkpoint, so what they share is no noise. It looks for a closer match only while the
/// noise is above `enough`.
std::optional<double> noise_of_change(const Timing& a, const Timing& b, double enough);

}  // namespace laptime
