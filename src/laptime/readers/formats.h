// The formats of traces: how each is told by its first bytes, and what reads it.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

/// Whether a stream that begins with `head` may be a trace. Any JSON may, and any database.
bool may_be_trace(std::string_view head);

/// Whether it begins as only a profiler's file does, and so is damaged if it cannot be read.
bool is_plainly_trace(std::string_view head);

/// One normalised Trace for each rank in it. `name` is for advice that repeats it; errors do not
/// begin with it. Throws if nothing in the stream is usable.
std::vector<Trace> read_traces(PeekedSource& source, const std::string& name,
                               const ReadOptions& options = {});

}  // namespace laptime
