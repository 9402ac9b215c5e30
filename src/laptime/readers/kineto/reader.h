// Reads PyTorch profiler (Kineto) traces in Chrome's JSON format.
#pragma once

#include <vector>

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

/// Streams uncompressed JSON into one normalised Trace for each rank in it. The result does not
/// depend on `options`. Throws if nothing in it is usable.
std::vector<Trace> read_kineto(Source& source, const ReadOptions& options = {});

}  // namespace laptime
