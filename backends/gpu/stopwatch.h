// Times launches on a GPU, between two of its events. A kernel first holds the queue until the host
// has queued the work, so that the host's time stays out of the reading.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

class Stopwatch {
 public:
  Stopwatch(std::size_t cache_bytes, double clock_hz);
  ~Stopwatch();

  /// Whether the work of all streams lies between the events, or only the default stream's.
  [[nodiscard]] bool times_all_streams() const;
  TimerReading time(const Launch& launch, const TimerMode& mode);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace laptime::bench
