#include "laptime/base/tasks.h"

#include <tbb/task_arena.h>

namespace laptime {

std::size_t threads_for_tables(const Pager& pager) {
  if (!pager.is_large()) return 1;
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

}  // namespace laptime
