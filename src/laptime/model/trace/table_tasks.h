// Works on all of a trace's tables side by side.
#pragma once

#include "laptime/base/tasks.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

/// Is like `for_each_table`, but each table that has rows is visited in a task of its own.
void for_each_table_at_once(const Trace& trace, const auto& visit) {
  std::vector<std::future<void>> tasks;
  for_each_table([&](auto table) {
    if ((trace.*table).empty()) return;
    tasks.push_back(start_task(*trace.pager(), [&visit, table] { visit(table); }));
  });
  // This thread does the tasks that got none, before it waits for the others.
  for (const std::future<void>& task : tasks) {
    if (task.wait_for(0s) == std::future_status::deferred) task.wait();
  }
  for (std::future<void>& task : tasks) task.get();
}

}  // namespace laptime
