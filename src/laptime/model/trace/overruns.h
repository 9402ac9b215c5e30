// Cuts device work whose recorded end is impossible.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// Shortens such work, and adds a warning if there was any. The trace's tables must be sorted.
void cut_overruns(Trace& trace);

}  // namespace laptime
