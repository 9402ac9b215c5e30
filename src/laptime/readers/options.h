// Options that tune how a trace is read. No result depends on them.
#pragma once

#include <cstddef>

namespace laptime {

struct ReadOptions {
  int threads = 0;  ///< The most threads to use; 0 lets the reader choose.
  /// The bytes that are parsed at a time. The default is small enough to stay in a core's cache.
  std::size_t block_size = std::size_t{512} << 10U;
};

/// Returns how many threads may be used here.
int usable_threads(const ReadOptions& options);

}  // namespace laptime
