// Finds graph replays that lost some of their kernels. One launch stands for all of them, so it is
// still answered. A trace does not say which graph ran, so a replay is held against the fuller ones
// that include its kernels: it lost the rest if the device seems to wait for about as long as those
// would have taken. A smaller graph leaves no such hole.
#pragma once

#include "laptime/analysis/rank/nesting.h"

namespace laptime {

struct PartialReplay {
  Row call;
  std::size_t missing;  ///< How many kernels.
};

/// `launch` is each work's call.
std::vector<PartialReplay> partial_replays(const Trace& trace, const std::vector<Row>& launch);

}  // namespace laptime
