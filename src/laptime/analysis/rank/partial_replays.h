// Finds the replays of CUDA or HIP graphs that lost some of their kernels.
//
// One launch stands for all of a graph's kernels, so the launch does not show the loss. A trace
// does not say which graph ran, so a replay is compared with the fuller replays that include its
// kernels. It lost the rest if the device seems to wait for about as long as they would have taken.
// A smaller graph leaves no such hole.
#pragma once

#include "laptime/analysis/rank/nesting.h"

namespace laptime {

struct PartialReplay {
  Row call;
  std::size_t missing;  ///< How many kernels.
};

/// `launch` holds the call of each work.
std::vector<PartialReplay> partial_replays(const Trace& trace, const PagedTable<Row>& launch);

}  // namespace laptime
