// Ends a rank that would wait for ever for another one, under a launcher that has no timeout.
#pragma once

#include <condition_variable>
#include <cstdio>
#include <thread>

#include "laptime/base/units.h"

namespace laptime::bench {

class Watchdog {
 public:
  /// Unless it is destroyed within `timeout`, it prints a message and ends the process with
  /// status 1.
  Watchdog(Nanos timeout, const std::string& what)
      : thread_([=](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, timeout, [] { return false; });
          if (stop.stop_requested()) return;
          std::fprintf(stderr,
                       "laptime: error: %s took over %s, so a rank may have died; see --timeout\n",
                       what.c_str(), format_time(timeout).c_str());
          std::_Exit(1);
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace laptime::bench
