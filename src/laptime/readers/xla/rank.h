// Works out a host's rank in a job of several hosts. XLA's profiler records no rank, but its events
// say how many devices a program spans, and which of them belong to this host.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/xla/event.h"

namespace laptime::xla {

/// No job has this many devices. Numbers from a file are held to it, so that they cannot overflow.
constexpr std::int64_t kMaxDevices = 1 << 20;

class RankFinder {
 public:
  /// Takes note of an event that has stats about replicas and partitions.
  void add(const Event& event);

  /// Sets the world size if a program spans several hosts. Also sets the rank if this host's
  /// devices are one contiguous block of that program's.
  void finish(Trace& trace) const;

 private:
  std::int64_t all_devices_ = 0;  // of the largest program, as are the next two
  std::int64_t own_devices_ = 0;
  std::int64_t partitions_ = 1;
  std::set<std::pair<std::int64_t, std::int64_t>> devices_;  // replica and partition
};

}  // namespace laptime::xla
