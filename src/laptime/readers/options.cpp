#include "laptime/readers/options.h"

#include <tbb/task_arena.h>

#include <algorithm>

namespace laptime {

int usable_threads(const ReadOptions& options) {
  const int threads = tbb::this_task_arena::max_concurrency();
  return options.threads > 0 ? std::min(threads, options.threads) : threads;
}

}  // namespace laptime
