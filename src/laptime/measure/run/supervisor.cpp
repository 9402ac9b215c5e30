#include "laptime/measure/run/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

using SteadyClock = std::chrono::steady_clock;

// What the command left running, such as a tee, gets this long to finish by itself.
constexpr Nanos kGraceToFinish = 1s;
// The time from SIGTERM to SIGKILL, in which a trainer or a server can shut down in good order.
constexpr Nanos kGraceToStop = 10s;
// The same once laptime is dead. Nothing will be recorded, and the GPUs should be free at once.
constexpr Nanos kGraceWithoutLaptime = 300ms;

// Each report is a line with one of these words and a number.
constexpr std::string_view kReportPid = "pid";
constexpr std::string_view kReportStartError = "errno";
constexpr std::string_view kReportStatus = "status";
constexpr std::string_view kReportWall = "ns";

// Fields of /proc/PID/stat, numbered as in proc(5).
constexpr std::size_t kStatName = 2;
constexpr std::size_t kStatParent = 4;
constexpr std::size_t kStatArgumentsStart = 48;
constexpr std::size_t kStatArgumentsEnd = 49;

/// Returns a field that follows the name, or nothing if the process is gone.
template <typename Number>
std::optional<Number> stat_field(std::string_view stat, std::size_t field) {
  // The name may hold spaces and brackets, so the fields are counted from its end.
  const std::vector<std::string_view> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  if (field - kStatName >= fields.size()) return std::nullopt;
  return parse_number<Number>(fields[field - kStatName]);
}

/// Changes this process's name and command line, so that `pkill laptime` misses it, with -f or
/// without.
void rename_process() {
  constexpr std::string_view kName = "lap-keeper";
  ::prctl(PR_SET_NAME, kName.data());
  const std::string stat = read_file_or_empty("/proc/self/stat");
  const std::uintptr_t start = stat_field<std::uintptr_t>(stat, kStatArgumentsStart).value_or(0);
  const std::uintptr_t end = stat_field<std::uintptr_t>(stat, kStatArgumentsEnd).value_or(0);
  if (start == 0 || end <= start + kName.size()) return;
  auto* arguments = reinterpret_cast<char*>(start);  // NOLINT(performance-no-int-to-ptr)
  std::fill_n(arguments, end - start, '\0');
  kName.copy(arguments, kName.size());
}

/// The supervisor takes on the command's directory, environment and signal dispositions for the
/// command to inherit. So it is the command's own PATH that is searched.
SpawnResult spawn_supervised(const SupervisedCommand& command) {
  if (::chdir(command.directory.c_str()) != 0) return {.error = errno};
  ::clearenv();
  for (const auto& [name, value] : command.variables) ::setenv(name.c_str(), value.c_str(), 1);
  InterruptGuard::set_default_actions();
  return spawn(command.command,
               {.output = command.output, .errors = command.output, .is_supervised = true});
}

void signal_descendants(int signal) {
  for (const pid_t process : descendants_of(::getpid())) ::kill(process, signal);
}

/// Runs in the forked process, with every signal blocked.
class Supervisor {
 public:
  Supervisor(pid_t laptime, int reports) : laptime_(laptime), reports_(reports) {}

  /// It is noexcept because an exception must never unwind into the forked copy of laptime.
  void run(const SupervisedCommand& command) noexcept {  // NOLINT(bugprone-exception-escape)
    ::setsid();
    rename_process();
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (laptime_is_dead()) return;
    const SpawnResult spawned = spawn_supervised(command);
    if (spawned.error != 0) {
      report(kReportStartError, spawned.error);
      return;
    }
    command_ = spawned.pid;
    report(kReportPid, command_);
    while (!command_ended_ && !must_stop_) wait_and_reap(1s);
    const auto deadline = SteadyClock::now() + kGraceToFinish;
    while (has_children_ && !must_stop_ && SteadyClock::now() < deadline) wait_and_reap(10ms);
    end_descendants();
  }

 private:
  [[nodiscard]] bool laptime_is_dead() const { return ::getppid() != laptime_; }

  void report(std::string_view word, std::int64_t number) const {
    const std::string line = std::string(word) + " " + std::to_string(number) + "\n";
    // The write fails if laptime is dead, and then nobody needs the report.
    [[maybe_unused]] const ssize_t written = ::write(reports_, line.data(), line.size());
  }

  /// Waits until a child ends, SIGTERM comes or the time is up. Then reaps the children that ended.
  void wait_and_reap(Nanos timeout) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    const timespec limit{timeout / 1s, (timeout % 1s).count()};
    if (::sigtimedwait(&signals, nullptr, &limit) == SIGTERM) must_stop_ = true;

    int status = 0;
    pid_t child = 0;
    while ((child = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (child != command_) continue;
      report(kReportWall, (SteadyClock::now() - start_).count());
      report(kReportStatus, shell_status(status));
      command_ended_ = true;
    }
    has_children_ = child == 0;
  }

  void end_descendants() {
    if (!has_children_) return;
    signal_descendants(SIGTERM);
    const auto start = SteadyClock::now();
    while (has_children_) {
      const Nanos grace = laptime_is_dead() ? kGraceWithoutLaptime : kGraceToStop;
      if (SteadyClock::now() - start > grace) signal_descendants(SIGKILL);
      wait_and_reap(20ms);
    }
  }

  pid_t laptime_;
  int reports_;
  SteadyClock::time_point start_ = SteadyClock::now();
  pid_t command_ = 0;
  bool command_ended_ = false;
  bool has_children_ = true;
  bool must_stop_ = false;
};

}  // namespace

pid_t start_supervisor(const SupervisedCommand& command) {
  const pid_t laptime = ::getpid();
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t supervisor = ::fork();
  if (supervisor == 0) {
    Supervisor(laptime, command.reports).run(command);
    ::_exit(0);
  }
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (supervisor < 0) throw_system_error("cannot start a process");
  return supervisor;
}

CommandStatus parse_supervisor_reports(std::string_view text) {
  CommandStatus ending;
  for (std::string_view line : split(text, '\n')) {
    if (consume(line, kReportPid)) {
      ending.pid = parse_number<pid_t>(trim(line));
    } else if (consume(line, kReportStartError)) {
      ending.start_error = parse_number<int>(trim(line)).value_or(0);
    } else if (consume(line, kReportStatus)) {
      ending.status = parse_number<int>(trim(line));
    } else if (consume(line, kReportWall)) {
      ending.wall = Nanos{parse_number<Nanos::rep>(trim(line)).value_or(0)};
    }
  }
  return ending;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;  // by parent
  std::error_code error;
  for (std::filesystem::directory_iterator it("/proc", error), end; !error && it != end;
       it.increment(error)) {
    const auto pid = parse_number<pid_t>(it->path().filename().string());
    if (!pid) continue;
    const auto parent = stat_field<pid_t>(read_file_or_empty(it->path() / "stat"), kStatParent);
    if (parent) children.emplace(*parent, *pid);
  }
  std::vector<pid_t> found{ancestor};
  for (std::size_t i = 0; i < found.size(); ++i) {
    // Entries are removed as they are used, since a reused process id could make a cycle.
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    children.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

}  // namespace laptime
