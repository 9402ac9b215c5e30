// Finds spikes and drift in a series of step times.
#pragma once

#include <span>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

/// Returns the steps that are far slower than those around them, in order.
std::vector<Spike> find_spikes(std::span<const StepSample> samples);

/// Returns what the spikes add to the mean step.
Nanos spike_excess_per_step(std::span<const StepSample> samples, std::span<const Spike> spikes);

/// Returns the change from the first steps to the last, if it is 3% or more and beyond their noise.
/// The steps in `spikes` are ignored.
std::optional<Drift> find_drift(std::span<const StepSample> samples, std::span<const Spike> spikes);

}  // namespace laptime
