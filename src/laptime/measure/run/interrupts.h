// Turns Ctrl-C, SIGTERM and SIGHUP into a flag, so that a measurement can stop in good order.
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

/// While a guard lives, those signals only make `is_interrupted` true. A write to a closed pipe, or
/// past the limit on a file's size, fails with an error and does not end the process.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  /// Gives the default action to each signal that a guard changes. A measured command needs that.
  static void set_default_actions();

 private:
  using Handler = void (*)(int);
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGCHLD};

  std::array<Handler, kSignals.size()> previous_{};
};

bool is_interrupted();

/// Returns when an interrupt has come, or after `timeout`.
void await_interrupt(Nanos timeout);

/// How long `sleep_between_polls` sleeps. It is short enough for Ctrl-C to feel immediate.
constexpr Nanos kPollInterval = 100ms;

/// Sleeps between two polls of something, and then throws Interrupted if an interrupt has come.
void sleep_between_polls();

}  // namespace laptime
