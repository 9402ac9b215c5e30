// Reads a Profile's traces a second time, for what only their events can give.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Visits the Trace of each of `ranks`, one at a time and in the order of the files.
/// They must have been read from `paths`. Throws for a rank that came from a saved Profile.
void revisit_traces(const std::vector<std::string>& paths,
                    std::span<const RankProfile* const> ranks, const TraceOptions& options,
                    const std::function<void(const Trace&, const RankProfile&)>& visit);

}  // namespace laptime
