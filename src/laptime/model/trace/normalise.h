// Brings a freshly read Trace into the form that analysis relies on.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// Repairs impossible times, with a warning, and sorts each table into an order that does not
/// depend on the file's: host spans by lane, then start, parents first; work by start.
void normalise(Trace& trace);

/// Returns the time from the trace's first event to its last.
Interval extent(const Trace& trace);

/// Returns whether the extent is empty. That seldom takes more than a few events to tell.
bool takes_no_time(const Trace& trace);

struct Extents {
  Interval all;
  std::vector<Nanos> host_ends;  ///< For each lane, the last end of any event but a device's work.
};

Extents extents(const Trace& trace);

}  // namespace laptime
