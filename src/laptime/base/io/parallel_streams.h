// Works on several streams at once, though they can only be read one after another, as an archive's
// members must be. A small stream is read into memory, and handed to another thread.
#pragma once

#include <tbb/task_group.h>

#include <atomic>
#include <set>

#include "laptime/base/io/source.h"

namespace laptime {

class ParallelStreams {
 public:
  using Visitor = std::function<void(const std::string& name, std::unique_ptr<Source>)>;

  ParallelStreams(int threads, Visitor visit) : threads_(threads), visit_(std::move(visit)) {}

  /// Is done with `stream` when it returns, though the visit may go on if it `is_independent` of
  /// the others. Streams of one name are visited in order.
  void add(const std::string& name, std::unique_ptr<Source> stream, bool is_independent);
  /// Must follow the last `add`. Throws what a visit threw.
  void wait();

 private:
  int threads_;
  Visitor visit_;
  std::set<std::string> handed_over_;
  std::atomic<int> running_ = 0;
  tbb::task_group visits_;  // it is destroyed first, and then waits for those that use the rest
};

}  // namespace laptime
