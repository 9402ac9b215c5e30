// Measures a rank's host by its operators.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

HostProfile host_profile(const TracedRank& rank);

}  // namespace laptime
