// A TPU records a loop or a branch as an op that encloses the ops inside it. This removes the
// overlap, so that no time is counted twice.
#pragma once

#include <vector>

#include "laptime/model/trace/trace.h"

namespace laptime::xla {

/// Leaves each op only the time that no op inside it covers. An op keeps its first such piece, and
/// its later pieces are appended as rows that continue it. `work` must be sorted by lane and start,
/// with outer ops first.
void cut_out_nested(PagedTable<Work>& work);

}  // namespace laptime::xla
