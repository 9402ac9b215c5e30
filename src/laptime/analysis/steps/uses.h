// Decides which of a log's steps count in means. rank/step_uses.h does the same for a trace.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Sets the use of each of one rank's steps, of which at least one ends up steady. There must be a
/// step, and every step must have a duration.
void assign_log_uses(std::vector<LoggedStep>& steps, std::optional<std::size_t> skip,
                     Warnings& warnings);

}  // namespace laptime
