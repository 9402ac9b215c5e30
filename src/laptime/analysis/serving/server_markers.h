// Makes markers of a server's passes, and tells what the time between two of them was spent on:
// sampling, scheduling, or waiting for a request.
#pragma once

#include "laptime/analysis/rank/markers.h"

namespace laptime {

bool launches_work(const Trace& trace, const Links& links, const Span& span);

/// Returns nothing unless a server's own annotations mark its steps.
std::optional<Markers> stated_server_markers(const Trace& trace, const Links& links);

/// Fills in `markers` from the host's spans in which the model ran, of which there must be one.
void mark_passes(const Trace& trace, const Links& links, const std::vector<Span>& passes,
                 Markers& markers);

/// Makes the server's annotations markers, which no scope has, and annotates the time between them.
void annotate_server_loop(const Markers& markers, Trace& trace);

}  // namespace laptime
