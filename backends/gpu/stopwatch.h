// Takes samples on a GPU, between two of its events.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

class Stopwatch {
 public:
  Stopwatch(std::size_t cache_bytes, double clock_hz);
  ~Stopwatch();

  /// Whether the work of all streams lies between the events, or only the default stream's.
  [[nodiscard]] bool times_all_streams() const;
  Sample time(const Launch& launch, const Trial& trial);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace laptime::bench
