// Ties kernels to their launches by order, where the profiler's ids fail. ROCm's tracers have given
// every collective the id 0, and have given two kernels the id of one launch.
#pragma once

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// Changes `launch`, each work's call, and returns how many kernels it moved. Only calls among
/// `unanswered`, which are in order of start, gain a kernel, and only where streams keep their
/// order.
std::size_t relink(const Trace& trace, const std::vector<Row>& unanswered,
                   std::vector<Row>& launch);

}  // namespace laptime
