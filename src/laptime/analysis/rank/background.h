// Finds the work that another thread of the process gives the loop's device, on a stream of its
// own. A profiler records the operators of the thread that started it, and of autograd's, but the
// launches of all.
#pragma once

#include "laptime/analysis/rank/host_context.h"

namespace laptime {

/// Returns, for each work, whether it is such.
PagedTable<bool> find_background_work(const Trace& trace, const PagedTable<Category>& categories,
                                      const Links& links, std::optional<LaneId> main_lane);

}  // namespace laptime
