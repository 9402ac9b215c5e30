#include "laptime/base/tasks.h"

#include <tbb/task_arena.h>

namespace laptime {

int threads_for_tables(const Pager& pager) {
  return pager.is_large() ? tbb::this_task_arena::max_concurrency() : 1;
}

}  // namespace laptime
