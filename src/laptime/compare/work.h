// How much work one run does in a step or an item, against another.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

// Each returns B's work over A's, if that is known. Work that is nearly the same is exactly 1.

/// On one device, by FLOPs or by tokens.
std::optional<double> device_work_ratio(const Run& a, const Run& b);

/// The same over all devices.
std::optional<double> measured_work_ratio(const Run& a, const Run& b);

/// That, or else what the runs say of their batches.
std::optional<double> work_ratio(const Run& a, const Run& b);

}  // namespace laptime
