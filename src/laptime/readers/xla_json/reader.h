// Reads the `trace.json.gz` that JAX writes beside an XPlane. It has the events, but no programs.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

bool is_xla_json(std::string_view head);

/// Streams the JSON into one normalised Trace. Throws if nothing in it is usable.
std::vector<Trace> read_xla_json(Source& source, const ReadOptions& options = {});

}  // namespace laptime
