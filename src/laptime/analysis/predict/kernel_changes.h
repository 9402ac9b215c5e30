// Applies the changes that give each line of compute another time. Each throws if the trace cannot
// support it, and says what to record.
#pragma once

#include "laptime/analysis/predict/changes.h"
#include "laptime/analysis/predict/draft.h"

namespace laptime {

/// Gives each device these multiples of its work. It must be the first change.
void resize(Draft& draft, const SizeFactors& factors);
void change_device(Draft& draft, DeviceRates target);
void change_type(Draft& draft, const std::string& type);
void speed_up(Draft& draft, const SpeedUp& change);
void use_graphs(Draft& draft);

/// The types that `change_type` takes.
constexpr std::array kPredictedTypes{"bf16", "fp16", "fp8", "tf32", "fp32"};

}  // namespace laptime
