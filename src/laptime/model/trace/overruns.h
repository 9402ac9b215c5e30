// Cuts device work whose recorded end is impossible.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// The tables must be in order. Adds a warning if it cut any.
void cut_overruns(Trace& trace);

}  // namespace laptime
