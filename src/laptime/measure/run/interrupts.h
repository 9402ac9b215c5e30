// Ctrl-C and its like, while commands are being measured.
#pragma once

#include <array>
#include <csignal>

#include "laptime/base/error.h"
#include "laptime/base/time.h"

namespace laptime {

class Interrupted : public Error {
 public:
  explicit Interrupted(const std::string& message = "interrupted") : Error(message) {}
};

/// While it lives, those signals only set a flag, and a closed pipe or a file's limit is an error
/// of the write.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGCHLD};

 private:
  std::array<void (*)(int), kSignals.size()> before_{};
};

bool is_interrupted();

/// Waits until then, or for `patience`.
void await_interrupt(Nanos patience);

/// Sleeps a little. Throws Interrupted.
void pause_briefly();

}  // namespace laptime
