// Writes the plan of a sweep that would confirm the best predicted layouts.
#pragma once

#include "laptime/analysis/predict/prediction.h"

namespace laptime {

/// `ranked` has the best first. Without a `command`, the plan has one for the user to edit.
std::string sweep_plan(std::span<const Prediction> ranked, std::vector<std::string> command);

}  // namespace laptime
