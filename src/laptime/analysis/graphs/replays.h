// Gives the kernels of a graph's replays their operators, shapes and modules.
//
// They come from a capture of the graph, in this trace or another; from an eager run of the same
// kernels in this trace; or from the labels that PyTorch put on the kernels.
#pragma once

#include "laptime/analysis/graphs/captured_graph.h"
#include "laptime/analysis/rank/markers.h"

namespace laptime {

/// Sets the instruction of each kernel that can be paired, and the padded size of its step. Warns
/// if there are captures and some replays fit none.
GraphUse describe_replays(const PagedTable<Category>& categories, const Links& links,
                          std::span<const CapturedGraph> captures, Trace& trace, Markers& markers,
                          Warnings& warnings);

}  // namespace laptime
