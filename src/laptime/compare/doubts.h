// What is wrong with one run, whatever it is compared with.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// A server that completes less than this share of the rate offered is not keeping up.
constexpr double kMinServedShare = 0.8;

/// Returns its figures that cannot all be true, and what else casts doubt on it.
std::vector<Difference> doubts_about(const Run& run);

}  // namespace laptime
