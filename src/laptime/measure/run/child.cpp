#include "laptime/measure/run/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

namespace laptime {
namespace {

// Callers check for timeouts and interrupts between calls of `pump`, so it must return soon.
constexpr int kPumpTimeoutMs = 50;
// If the supervisor was killed, a process that escaped may write for ever, so the last read stops
// here. It is far more than a pipe holds.
constexpr std::size_t kMaxFinalOutputBytes = std::size_t{16} << 20U;

}  // namespace

Child::Child(const std::vector<std::string>& command, const Variables& variables,
             const std::string& directory, CommandLog& log)
    : log_(&log),
      supervisor_(start_supervisor({.command = command,
                                    .variables = variables,
                                    .directory = directory,
                                    .output = output_.writer.value().get(),
                                    .reports = reports_.writer.value().get()})) {
  output_.writer.reset();
  reports_.writer.reset();
  ::fcntl(output_descriptor_, F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  log_ = nullptr;  // A failed write to the log may be why the child is being destroyed.
  stop();
}

void Child::stop() {
  if (!done_) ::kill(supervisor_, SIGTERM);
  while (!done_) pump();
}

void Child::pump(Child* other) {
  std::vector<Child*> children;
  std::vector<pollfd> watched;  // two for each child
  for (Child* child : {this, other}) {
    if (child == nullptr || child->done_) continue;
    children.push_back(child);
    watched.push_back({child->output_descriptor_, POLLIN, 0});
    watched.push_back({child->report_descriptor_, POLLIN, 0});
  }
  if (::poll(watched.data(), watched.size(), kPumpTimeoutMs) <= 0) return;
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (watched[2 * i].revents != 0) children[i]->read_output();
    if (watched[2 * i + 1].revents != 0) children[i]->read_reports();
  }
}

void Child::read_output() {
  std::string text;
  read_some(output_descriptor_, text);
  if (log_ != nullptr) log_->add(text);
}

void Child::read_reports() {
  // The pipe closes when the supervisor exits.
  if (!read_some(report_descriptor_, report_text_)) finish();
}

void Child::finish() {
  done_ = true;
  int status = 0;
  while (::waitpid(supervisor_, &status, 0) < 0 && errno == EINTR) {
  }
  // If the supervisor itself was killed, the command's process group is all that can be found.
  const pid_t command = ending().pid.value_or(0);
  if (WIFSIGNALED(status) && command > 1) ::kill(-command, SIGKILL);

  std::string text;
  while (read_some(output_descriptor_, text) && text.size() < kMaxFinalOutputBytes) {
  }
  if (log_ == nullptr) return;
  log_->add(text);
  log_->flush();
}

}  // namespace laptime
