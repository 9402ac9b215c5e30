// Decides which of a log's steps count in means.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Every step must have a duration. At least one ends up steady.
void assign_log_uses(std::vector<LoggedStep>& steps, std::optional<std::size_t> skip,
                     Warnings& warnings);

}  // namespace laptime
