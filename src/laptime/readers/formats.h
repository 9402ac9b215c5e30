// Recognises a trace's format by its first bytes, and calls the reader of that format.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

/// Returns whether a stream that begins with `head` may be a trace. Any JSON or database may be
/// one.
bool may_be_trace(std::string_view head);

/// Returns whether `head` begins as only a profiler's file does. If such a file cannot be read, it
/// is damaged.
bool is_certainly_trace(std::string_view head);

/// Returns one normalised Trace for each rank in `source`. `name` is used only in advice that
/// repeats the file's name; errors do not begin with it. Throws if nothing in the stream is usable.
std::vector<Trace> read_traces(PeekedSource& source, const std::string& name,
                               const ReadOptions& options = {});

}  // namespace laptime
