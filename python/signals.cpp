// Lets a signal end a process whose Python cannot handle it.
//
// Python runs a signal's handler only between bytecodes, so never in a thread that hangs in a
// collective. A timer then lets the signal do what it would have done without that handler.
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>

#include "python/interop.h"

namespace laptime {
namespace {

struct WatchedSignal {
  struct sigaction earlier {};
  struct sigaction python {};
  timer_t timer{};
  pid_t process = 0;  // the one that has the timer, which a forked child lacks
  std::atomic<bool> is_waiting = false;
};

// A signal handler can reach no other state.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::array<WatchedSignal, NSIG> watched_signals;
std::atomic<long> patience_seconds = 0;  // 0 waits for ever
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

WatchedSignal& watched(int number) {
  return watched_signals.at(static_cast<std::size_t>(number));
}

void start_timer(const WatchedSignal& signal) {
  const itimerspec once{.it_value = {.tv_sec = std::max(patience_seconds.load(), 1L)}};
  ::timer_settime(signal.timer, 0, &once, nullptr);
}

void on_signal(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  WatchedSignal& signal = watched(number);
  if (info->si_code != SI_TIMER) {
    if (signal.process == ::getpid() && !signal.is_waiting.exchange(true)) start_timer(signal);
    signal.python.sa_handler(number);
  } else if (patience_seconds == 0) {
    start_timer(signal);
  } else {
    ::sigaction(number, &signal.earlier, nullptr);
    ::kill(::getpid(), number);
  }
  errno = saved_errno;
}

/// Call it once Python's handler is in place. `earlier` is the `struct sigaction` from before that.
void watch_signal(int number, const nb::bytes& earlier) {
  WatchedSignal& signal = watched(number);
  if (signal.process != ::getpid()) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = number;
    if (::timer_create(CLOCK_MONOTONIC, &event, &signal.timer) != 0) return;
    signal.process = ::getpid();
  }
  struct sigaction action {};
  std::memcpy(&action, earlier.data(), std::min(earlier.size(), sizeof action));
  // If the handler is already ours, another profiler came first and has saved the earlier one.
  if (action.sa_sigaction != on_signal) signal.earlier = action;
  ::sigaction(number, nullptr, &signal.python);
  action = signal.python;
  action.sa_flags |= SA_SIGINFO;
  action.sa_sigaction = on_signal;
  ::sigaction(number, &action, nullptr);
}

void note_signal_heard(int number) {
  WatchedSignal& signal = watched(number);
  const itimerspec never{};
  if (signal.process == ::getpid()) ::timer_settime(signal.timer, 0, &never, nullptr);
  signal.is_waiting = false;
}

}  // namespace

void define_signals(nb::module_& module) {
  module.def("watch_signal", &watch_signal);
  module.def("note_signal_heard", &note_signal_heard);
  module.def("set_signal_patience", [](long seconds) { patience_seconds = seconds; });
}

}  // namespace laptime
