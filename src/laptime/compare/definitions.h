// Tools define some figures differently. This gives all runs the same definition.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

void use_common_definitions(std::vector<Run>& runs);

}  // namespace laptime
