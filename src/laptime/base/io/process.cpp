// `spawn` uses vfork, as posix_spawn does inside. posix_spawn itself cannot set a parent-death
// signal, and fork would copy the page tables of a process that may hold gigabytes of traces.
#include "laptime/base/io/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "laptime/base/check.h"
#include "laptime/base/io/descriptor.h"

namespace laptime {
namespace {

// While a program prints nothing, its deadline is checked this often.
constexpr int kDeadlinePollMs = 100;

void redirect_descriptor(int source, int target) {
  ::dup2(source, target);
  ::fcntl(target, F_SETFD, 0);  // dup2 leaves close-on-exec set if the two are the same
}

/// The caller's signal handlers must not run in the child, which shares the caller's memory.
void reset_signal_handlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {};
    if (::sigaction(signal, nullptr, &action) != 0) continue;
    if (action.sa_handler != SIG_IGN && action.sa_handler != SIG_DFL) std::signal(signal, SIG_DFL);
  }
}

/// Runs in the child of vfork, where nothing may allocate, take a lock or return.
[[noreturn]] void exec_in_child(char* const* argv, const SpawnOptions& options, int error_pipe) {
  if (options.is_supervised) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  redirect_descriptor(options.output, STDOUT_FILENO);
  redirect_descriptor(options.errors, STDERR_FILENO);
  redirect_descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  reset_signal_handlers();
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvp(argv[0], argv);
  const int error = errno;
  [[maybe_unused]] const ssize_t written = ::write(error_pipe, &error, sizeof error);
  ::_exit(EXIT_FAILURE);
}

/// This is a function of its own so that the child can overwrite none of its caller's variables.
[[gnu::noinline]] SpawnResult vfork_and_exec(char* const* argv, const SpawnOptions& options,
                                             int error_pipe) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot set a parent-death signal
  const pid_t pid = ::vfork();
  if (pid == 0) exec_in_child(argv, options, error_pipe);
  if (pid < 0) return {.error = errno};
  return {.pid = pid};
}

/// Returns nothing if the program is not installed, and throws if it cannot start for another
/// reason.
std::optional<pid_t> spawn_if_installed(std::vector<std::string> command,
                                        const SpawnOptions& options) {
  const std::string failure = "needs " + command.at(0) + ", which cannot be run";
  const auto [pid, error] = spawn(std::move(command), options);
  if (error == 0) return pid;
  if (error == ENOENT || error == EACCES || error == ENOTDIR) return std::nullopt;
  errno = error;
  throw_system_error(failure.c_str());
}

/// Waits for a child process to end, and returns its status as a shell reports it.
int wait_for_process(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) throw_system_error("lost a program that it ran");
  }
  return shell_status(status);
}

/// Appends what poll found ready. At the end of the stream, it tells poll to ignore the descriptor.
void read_if_ready(pollfd& stream, std::string& text) {
  if (stream.revents != 0 && !read_some(stream.fd, text)) stream.fd = -1;
}

}  // namespace

SpawnResult spawn(std::vector<std::string> command, const SpawnOptions& options) {
  CHECK(!command.empty());
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  // The child writes its errno to this pipe. A successful exec closes it with nothing written.
  std::array error_pipe{-1, -1};
  if (::pipe2(error_pipe.data(), O_CLOEXEC) != 0) return {.error = errno};
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  SpawnResult result = vfork_and_exec(argv.data(), options, error_pipe[1]);
  ::close(error_pipe[1]);
  const bool exec_failed = ::read(error_pipe[0], &result.error, sizeof result.error) > 0;
  ::close(error_pipe[0]);
  if (exec_failed) ::waitpid(result.pid, nullptr, 0);
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return result;
}

int shell_status(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  return kSignalStatusBase + WTERMSIG(wait_status);
}

std::optional<int> run_program(std::vector<std::string> command, const std::string& log) {
  const Descriptor file(::open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
                        "cannot keep a program's output");
  const std::optional<pid_t> pid =
      spawn_if_installed(std::move(command), {.output = file.get(), .errors = file.get()});
  if (!pid) return std::nullopt;
  return wait_for_process(*pid);
}

std::optional<ProgramOutput> capture_program(std::vector<std::string> command, Nanos timeout) {
  Pipe output;
  Pipe errors;
  const std::optional<pid_t> pid = spawn_if_installed(
      std::move(command),
      {.output = output.writer.value().get(), .errors = errors.writer.value().get()});
  if (!pid) return std::nullopt;
  output.writer.reset();
  errors.writer.reset();

  std::array streams{pollfd{output.reader.value().get(), POLLIN, 0},
                     pollfd{errors.reader.value().get(), POLLIN, 0}};
  std::string output_text;
  std::string error_text;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      ::kill(*pid, SIGKILL);
      break;
    }
    if (::poll(streams.data(), streams.size(), kDeadlinePollMs) <= 0) continue;
    read_if_ready(streams[0], output_text);
    read_if_ready(streams[1], error_text);
  }
  const int status = wait_for_process(*pid);
  if (status != 0) output_text += error_text;
  return ProgramOutput{status, std::move(output_text)};
}

std::string current_executable() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

}  // namespace laptime
