// Spikes and drift in a series of step times.
#pragma once

#include <span>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

/// Steps that are far slower than those around them, in order.
std::vector<Spike> find_spikes(std::span<const Sample> samples);

/// What the spikes add to the mean step.
Nanos spike_excess_per_step(std::span<const Sample> samples, std::span<const Spike> spikes);

/// The number of steps between spikes, if most of three or more keep to one.
std::optional<std::int64_t> spike_period(std::span<const Spike> spikes);

/// A change of 3% or more from the first steps to the last, beyond their noise and their spikes.
std::optional<Drift> find_drift(std::span<const Sample> samples, std::span<const Spike> spikes);

}  // namespace laptime
