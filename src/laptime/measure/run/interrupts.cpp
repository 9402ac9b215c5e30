#include "laptime/measure/run/interrupts.h"

#include <atomic>
#include <thread>

namespace laptime {
namespace {

std::atomic<bool> interrupt_seen = false;  // Any thread may get the signal.

void note_interrupt(int /*signal*/) {
  interrupt_seen = true;
}

auto handler_under_guard(int signal) -> void (*)(int) {
  if (signal == SIGPIPE || signal == SIGXFSZ) return SIG_IGN;
  // If laptime's parent had SIGCHLD ignored, waitpid could not tell how a child ended.
  if (signal == SIGCHLD) return SIG_DFL;
  return note_interrupt;
}

}  // namespace

InterruptGuard::InterruptGuard() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    previous_[i] = std::signal(kSignals[i], handler_under_guard(kSignals[i]));
    const bool is_under_nohup = kSignals[i] == SIGHUP && previous_[i] == SIG_IGN;
    if (is_under_nohup) std::signal(SIGHUP, SIG_IGN);
  }
}

InterruptGuard::~InterruptGuard() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], previous_[i]);
}

void InterruptGuard::set_default_actions() {
  for (const int signal : kSignals) std::signal(signal, SIG_DFL);
}

bool is_interrupted() {
  return interrupt_seen;
}

void await_interrupt(Nanos timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_interrupted() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
  }
}

void sleep_between_polls() {
  std::this_thread::sleep_for(kPollInterval);
  if (is_interrupted()) throw Interrupted();
}

}  // namespace laptime
