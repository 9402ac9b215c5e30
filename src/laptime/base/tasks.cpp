#include "laptime/base/tasks.h"

#include <utility>

namespace laptime {
namespace {

thread_local int allowed_threads = 1;

}  // namespace

TaskThreads::TaskThreads(int threads) : outer_(std::exchange(allowed_threads, threads)) {}

TaskThreads::~TaskThreads() {
  allowed_threads = outer_;
}

std::size_t threads_for_tables(const Pager& pager) {
  return pager.is_large() ? static_cast<std::size_t>(allowed_threads) : 1;
}

}  // namespace laptime
