// Reads PyTorch profiler (Kineto) traces in Chrome's JSON format.
#pragma once

#include <vector>

#include "laptime/io/source.h"
#include "laptime/trace/trace.h"

namespace laptime {

struct ReadOptions {
  int threads = 0;  ///< At most this many; 0 for as many as help.
  /// Small enough for a block and its index to stay in a core's cache.
  std::size_t block_size = std::size_t{256} << 10U;
};

/// Streams uncompressed JSON into one normalised Trace for each rank in it. The result does not
/// depend on `options`. Throws if nothing in it is usable.
std::vector<Trace> read_kineto(Source& source, const ReadOptions& options = {});

}  // namespace laptime
