#include "laptime/measure/run/interrupts.h"

#include <thread>

namespace laptime {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;

void note_interrupt(int /*signal*/) {
  interrupt_seen = 1;
}

}  // namespace

InterruptGuard::InterruptGuard() {
  const std::array<void (*)(int), kSignals.size()> handlers{
      note_interrupt, note_interrupt, note_interrupt, SIG_IGN, SIG_IGN, SIG_DFL};
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    before_[i] = std::signal(kSignals[i], handlers[i]);
    if (kSignals[i] == SIGHUP && before_[i] == SIG_IGN) {
      std::signal(SIGHUP, SIG_IGN);  // under nohup
    }
  }
}

InterruptGuard::~InterruptGuard() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], before_[i]);
}

bool is_interrupted() {
  return interrupt_seen != 0;
}

void await_interrupt(Nanos patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_interrupted() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
  }
}

void pause_briefly() {
  std::this_thread::sleep_for(100ms);
  if (is_interrupted()) throw Interrupted();
}

}  // namespace laptime
