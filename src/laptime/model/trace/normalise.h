// Brings a freshly read Trace into the form that analysis relies on.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// Repairs impossible times, with a warning, and sorts each table into an order that does not
/// depend on the file's: host spans by lane, then start, parents first; work by start.
void normalise(Trace& trace);

}  // namespace laptime
