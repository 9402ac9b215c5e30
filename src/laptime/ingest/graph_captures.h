// Finds the traces that were recorded while a run captured its graphs. They are no runs of their
// own, but tell which operators the kernels in the run's replays belong to.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Takes such traces out of `files`, which were read from `inputs`, and reads the files that replay
/// graphs again with them. Beside a file that was named, it looks where servers leave them.
void apply_graph_captures(const std::vector<Input>& inputs, const TraceOptions& options,
                          bool with_derived, std::vector<ReadFile>& files);

}  // namespace laptime
