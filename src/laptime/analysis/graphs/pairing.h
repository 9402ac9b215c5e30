// Pairs the kernels of one replay with the launches of a graph, if the two can be shown to agree.
//
// With ROCm, a launch names its kernel and its grid, and those must be the replay's. With CUDA it
// does not. Then the counts must be equal, each kernel must suit its operator, and an operator that
// is called again with the same inputs, as in the next layer, must run the same kernels again.
#pragma once

#include "laptime/analysis/graphs/captured_graph.h"

namespace laptime {

/// One replay's work, in order of start.
struct Replay {
  const Trace& trace;
  const PagedTable<Category>& categories;  ///< Of all the trace's work.
  std::span<const Row> rows;
};

/// Returns the index of the launch of each of the replay's kernels.
std::optional<std::vector<std::size_t>> pair_kernels(const Replay& replay,
                                                     const CapturedGraph& graph);

}  // namespace laptime
