// Runs parts of one trace's analysis side by side. Any number of tasks may read a table or a pool,
// but one that is being changed belongs to one task. So does an IntervalSet or a TableIndex, which
// a search changes.
//
// A task is a thread of its own, and not one of TBB's, which would take up another file while it
// waited.
#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <vector>

#include "laptime/base/pager.h"

namespace laptime {

/// While this lives, its thread and the tasks that it starts may be so many threads in all. Without
/// one, as inside a task, all work stays on the thread that asks for it.
class TaskThreads {
 public:
  explicit TaskThreads(int threads);
  TaskThreads(const TaskThreads&) = delete;
  TaskThreads& operator=(const TaskThreads&) = delete;
  ~TaskThreads();

 private:
  int outer_;
};

/// Returns how many threads are worth using on the tables of `pager`.
std::size_t threads_for_tables(const Pager& pager);

/// Starts `work`, which may use the tables of `pager`. If no thread is left, it runs when
/// its result is asked for. The future waits for it, so it must be destroyed before what it uses.
template <typename Work>
[[nodiscard]] auto start_task(Pager& pager, Work work) {
  const std::optional<std::size_t> reserved = pager.reserve_seat(threads_for_tables(pager));
  if (!reserved) return std::async(std::launch::deferred, std::move(work));
  // With both, it is deferred only if the system refuses another thread.
  constexpr auto kPolicy = std::launch::async | std::launch::deferred;
  return std::async(kPolicy, [&pager, reserved = *reserved, work = std::move(work)] {
    const Pager::Seat seat(pager, reserved);
    return work();
  });
}

/// Calls `use` with what `prepare` returns for each row up to `count`, in order. With threads to
/// spare, others prepare the rows that come next.
void prepare_and_use(Pager& pager, std::size_t count, const auto& prepare, auto&& use) {
  // Handing rows from core to core has a cost, which only cores that would be idle should pay.
  constexpr std::size_t kMinThreads = 4;
  constexpr std::size_t kRowsPerTask = 4096;
  constexpr std::size_t kMaxTasksAhead = 6;
  const std::size_t threads = threads_for_tables(pager);
  if (threads < kMinThreads) {
    for (std::size_t row = 0; row < count; ++row) use(prepare(row));
    return;
  }
  using Batch = std::vector<decltype(prepare(count))>;
  const auto prepare_from = [&](std::size_t first) {
    const std::size_t end = std::min(first + kRowsPerTask, count);
    Batch batch;
    batch.reserve(end - first);
    for (std::size_t row = first; row < end; ++row) batch.push_back(prepare(row));
    return batch;
  };
  std::deque<std::future<Batch>> ahead;
  for (std::size_t next = 0; next < count || !ahead.empty(); ahead.pop_front()) {
    for (; next < count && ahead.size() < std::min(threads - 1, kMaxTasksAhead);
         next += kRowsPerTask) {
      ahead.push_back(start_task(pager, [&prepare_from, next] { return prepare_from(next); }));
    }
    for (const auto& prepared : ahead.front().get()) use(prepared);
  }
}

}  // namespace laptime
