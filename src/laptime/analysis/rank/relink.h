// Ties kernels to their launches by order, where the profiler's ids fail. ROCm's tracers have given
// every collective the id 0, and have given two kernels the id of one launch.
#pragma once

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// Changes `launch`, which holds the call of each work, and returns how many kernels it moved. Only
/// the `empty_launches`, which are in order of start, gain a kernel, and only where every stream
/// keeps its order.
std::size_t relink(const Trace& trace, const PagedTable<Row>& empty_launches,
                   PagedTable<Row>& launch);

}  // namespace laptime
