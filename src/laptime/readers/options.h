// Options that tune how a trace is read. No result depends on them.
#pragma once

#include <cstddef>

namespace laptime {

struct ReadOptions {
  int threads = 0;  ///< The most threads to use; 0 lets the reader choose.
  /// The bytes of JSON that are parsed at a time. The default is small enough for a block and its
  /// index of tokens to stay in a core's cache.
  std::size_t block_size = std::size_t{256} << 10U;
};

}  // namespace laptime
