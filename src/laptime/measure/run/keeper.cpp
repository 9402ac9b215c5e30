#include "laptime/measure/run/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <filesystem>
#include <map>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

using KeeperClock = std::chrono::steady_clock;

constexpr Nanos kGraceToFinish = 1s;  // for what the command left running, such as a tee
constexpr Nanos kGraceToStop = 10s;
constexpr Nanos kGraceOfOrphans = 300ms;

void tell(int news, const char* what, std::int64_t number) {
  const std::string line = what + (" " + std::to_string(number)) + "\n";
  [[maybe_unused]] const ssize_t written =
      ::write(news, line.data(), line.size());  // laptime may be dead
}

[[noreturn]] void become_command(Keeping& keeping) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int signal : InterruptGuard::kSignals) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::dup2(keeping.output, STDOUT_FILENO);
  ::dup2(keeping.output, STDERR_FILENO);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  std::vector<char*> variables = word_pointers(keeping.variables);
  const std::vector<char*> words = word_pointers(keeping.command);
  environ = variables.data();  // so that its own PATH is searched
  if (::chdir(keeping.directory.c_str()) == 0) ::execvp(words[0], words.data());
  tell(keeping.news, "errno", errno);
  ::_exit(127);
}

/// Out of the way of `pkill laptime`, with -f or without.
void take_own_name() {
  constexpr std::string_view kName = "lap-keeper";
  ::prctl(PR_SET_NAME, kName.data());
  const std::string stat = read_if_there("/proc/self/stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 48) return;
  const std::uintptr_t start = parse_number<std::uintptr_t>(fields[46]).value_or(0);
  const std::uintptr_t end = parse_number<std::uintptr_t>(fields[47]).value_or(0);
  if (start == 0 || end <= start + kName.size()) return;
  auto* words = reinterpret_cast<char*>(start);  // NOLINT(performance-no-int-to-ptr)
  std::fill_n(words, end - start, '\0');
  kName.copy(words, kName.size());
}

class Keeper {
 public:
  Keeper(pid_t parent, int news) : parent_(parent), news_(news) {}

  void keep(Keeping& keeping) {
    ::setsid();
    take_own_name();
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (is_orphan()) return;
    command_ = ::fork();
    if (command_ == 0) become_command(keeping);
    if (command_ < 0) return tell(news_, "errno", errno);
    tell(news_, "pid", command_);
    while (!ended_ && !stopping_) reap(1s);
    const auto end = KeeperClock::now();
    while (reap(10ms) && !stopping_ && KeeperClock::now() - end < kGraceToFinish) {
    }
    end_all();
  }

 private:
  [[nodiscard]] bool is_orphan() const { return ::getppid() != parent_; }

  /// Waits for a signal. Gives whether any child is left.
  bool reap(Nanos patience) {
    for (bool waited = false;; waited = true) {
      int status = 0;
      pid_t child = 0;
      while ((child = ::waitpid(-1, &status, WNOHANG)) > 0) {
        if (child != command_) continue;
        tell(news_, "ns", (KeeperClock::now() - start_).count());
        tell(news_, "status", shell_status(status));
        waited = ended_ = true;
      }
      if (child < 0 || waited) return child == 0;
      sigset_t signals;
      sigemptyset(&signals);
      sigaddset(&signals, SIGCHLD);
      sigaddset(&signals, SIGTERM);
      const timespec limit{patience / 1s, (patience % 1s).count()};
      if (::sigtimedwait(&signals, nullptr, &limit) == SIGTERM) stopping_ = true;
    }
  }

  static void signal_all(int signal) {
    for (const pid_t process : descendants_of(::getpid())) ::kill(process, signal);
  }

  void end_all() {
    if (!reap(0s)) return;
    signal_all(SIGTERM);
    const auto start = KeeperClock::now();
    while (reap(20ms)) {
      if (KeeperClock::now() - start > (is_orphan() ? kGraceOfOrphans : kGraceToStop)) {
        signal_all(SIGKILL);
      }
    }
  }

  pid_t parent_;
  int news_;
  KeeperClock::time_point start_ = KeeperClock::now();
  pid_t command_ = 0;
  bool ended_ = false;
  bool stopping_ = false;
};

}  // namespace

pid_t start_keeper(Keeping keeping) {
  const pid_t parent = ::getpid();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t keeper = ::fork();
  if (keeper == 0) {
    [&]() noexcept {
      Keeper(parent, keeping.news).keep(keeping);
    }();  // it must never return into laptime
    ::_exit(0);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (keeper < 0) throw_system_error("cannot start a process");
  return keeper;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator it("/proc", error), end; !error && it != end;
       it.increment(error)) {
    const auto pid = parse_number<pid_t>(it->path().filename().string());
    const std::string stat = pid ? read_if_there(it->path() / "stat") : "";
    // Its name may hold anything; the state and the parent follow it.
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() > 2) children.emplace(parse_number<pid_t>(fields[2]).value_or(0), *pid);
  }
  std::vector<pid_t> found{ancestor};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (auto child = children.extract(found[i]); child; child = children.extract(found[i])) {
      found.push_back(child.mapped());
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace laptime
