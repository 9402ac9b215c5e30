// Reads an XSpace, the `*.xplane.pb` that JAX's and TensorFlow's profiler writes.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

bool is_xplane(std::string_view head);

/// Returns one normalised Trace, with all of the host's devices. One plane's tables are in memory
/// at a time. Throws if nothing in the file is usable.
std::vector<Trace> read_xplane(Source& source, const ReadOptions& options = {});

}  // namespace laptime
