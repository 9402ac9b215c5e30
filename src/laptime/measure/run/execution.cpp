#include "laptime/measure/run/execution.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "laptime/base/io/output.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/run/child.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/run/sampler.h"
#include "laptime/measure/run/step_limit.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;
using SteadyClock = std::chrono::steady_clock;

// A shell exits with these if a program cannot be executed, or cannot be found.
constexpr int kStatusNotExecutable = 126;
constexpr int kStatusNotFound = 127;
// Higher signals are real-time ones, so a status beyond this one's is the program's own.
constexpr int kMaxStandardSignal = 31;
// A line of output is cut to this width, so that a record's reason stays readable.
constexpr std::size_t kMaxQuotedColumns = 200;
// Each poll of a server adds a line to its log, so it is not polled after every pump.
constexpr Nanos kReadinessInterval = 200ms;
// A server may log a request shortly after it has answered. These pumps, of up to 50 ms each, put
// such lines in the warm-up's log.
constexpr int kPumpsAfterWarmup = 5;
// A scheduler signals a job's processes one by one, so laptime's signal may come this much later.
constexpr Nanos kMaxCancelDelay = 1s;
// The driver may take this long to free the memory of a command that has ended.
constexpr Nanos kMaxGpuReleaseDelay = 2s;

struct Failure {
  RunStatus status;
  std::string reason;

  [[nodiscard]] Failure with_prefix(const std::string& prefix) const {
    return {status, prefix + reason};
  }
};

Failure interrupted_failure() {
  return {RunStatus::kFail, "interrupted"};
}

/// Returns the kernel's line that counts the processes which it has killed for lack of memory.
std::string oom_kill_counter() {
  const std::string counters = read_file_or_empty("/proc/vmstat");
  for (const std::string_view line : split(counters, '\n')) {
    if (line.starts_with("oom_kill ")) return std::string(line);
  }
  return "";
}

std::string quote_line(const std::string& line) {
  return shorten(printable(line), kMaxQuotedColumns);
}

std::string describe_status(int status) {
  const int signal = status - kSignalStatusBase;
  if (signal > 0 && signal <= kMaxStandardSignal) {
    return fmt::format("signal {}, {}", signal, ::strsignal(signal));
  }
  return fmt::format("exit status {}", status);
}

/// The hook follows StepProfiler's variable, which warm-ups and the user can turn off.
bool is_tracing(const Variables& variables) {
  const std::string value = lower_case(value_in(variables, "LAPTIME_ENABLE_PROFILER").value_or(""));
  return value != "false" && value != "no" && value != "off" && value != "0";
}

std::set<fs::path> files_under(const std::string& folder) {
  return {fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
}

std::set<fs::path> files_open_in_descendants() {
  std::set<fs::path> files;
  for (const pid_t process : descendants_of(::getpid())) {
    std::error_code gone;
    for (fs::directory_iterator it(fmt::format("/proc/{}/fd", process), gone), end;
         !gone && it != end; it.increment(gone)) {
      std::error_code closed;
      files.insert(fs::read_symlink(*it, closed));
    }
  }
  return files;
}

/// Removes what `folder` has gained since it held `before`, except files that a server has open.
void remove_new_files(const std::string& folder, const std::set<fs::path>& before) {
  const std::set<fs::path> open = files_open_in_descendants();
  const std::set<fs::path> after = files_under(folder);
  // In reverse order, the files in a folder go before the folder does.
  std::for_each(after.rbegin(), after.rend(), [&](const fs::path& path) {
    std::error_code not_empty;
    if (!before.contains(path) && !open.contains(path)) fs::remove(path, not_empty);
  });
}

/// A process with its log.
struct LoggedChild {
  LoggedChild(const std::vector<std::string>& command, const Variables& variables,
              const ExecutionContext& context, const std::string& log_path, bool echo)
      : program(command.at(0)),
        log(log_path, context.secrets, echo),
        child(command, variables, context.spec.directory, log) {}

  std::string program;
  CommandLog log;
  Child child;
};

/// Each step returns its failure, or nothing if it succeeded.
class Execution {
 public:
  Execution(const ExecutionContext& context, RunRecord& record)
      : context_(context), spec_(context.spec), record_(record) {}

  std::optional<Failure> run() {
    std::optional<Failure> failure = run_steps();
    if (server_) server_->child.stop();
    return failure;
  }

 private:
  std::optional<Failure> run_steps() {
    if (spec_.server) {
      if (const auto failure = start_server(*spec_.server)) {
        return failure->with_prefix("the server: ");
      }
    }
    // A server is started anew for each repeat, so it is never warm.
    if (spec_.warmups > 0 && (spec_.server || !spec_.is_warm)) {
      if (const auto failure = warm_up()) return failure->with_prefix("in warm-up: ");
    }
    return run_command(context_.variables, /*is_measured=*/true);
  }

  std::optional<Failure> start_server(const ServerSpec& spec) {
    const bool has_url = !spec.ready_url.empty();
    if (has_url && accepts_connections(spec.ready_url)) {
      return Failure{RunStatus::kBlocked, "another already answers at " + redact(spec.ready_url)};
    }
    server_ = std::make_unique<LoggedChild>(spec.command, context_.variables, context_,
                                            record_.folder + kServerLog, /*echo=*/false);
    if (!has_url) {
      const auto pattern = std::make_shared<RE2>(spec.ready_line);
      server_->log.watch = [this, pattern](std::string_view line) {
        if (!server_is_ready_) server_is_ready_ = RE2::PartialMatch(line, *pattern);
      };
    }
    const auto start = SteadyClock::now();
    auto last_poll = start;
    while (!server_is_ready_) {
      server_->child.pump();
      if (is_interrupted()) return interrupted_failure();
      if (server_->child.done()) return diagnose(*server_);
      if (SteadyClock::now() - start > spec.timeout) {
        return Failure{RunStatus::kTimeout, "not ready after " + format_time(spec.timeout)};
      }
      if (has_url && SteadyClock::now() - last_poll >= kReadinessInterval) {
        server_is_ready_ = is_server_ready(spec.ready_url);
        last_poll = SteadyClock::now();
      }
    }
    return std::nullopt;
  }

  /// Afterwards it clears away what the warm-ups wrote, which must not be taken for the
  /// measurement.
  std::optional<Failure> warm_up() {
    const std::set<fs::path> before = files_under(record_.folder);
    for (int number = 1; number <= spec_.warmups; ++number) {
      const Variables variables = changed(
          context_.variables,
          {{"LAPTIME_ENABLE_PROFILER", "false"}, {"LAPTIME_WARMUP", std::to_string(number)}});
      if (auto failure = run_command(variables, /*is_measured=*/false)) return failure;
    }
    remove_new_files(record_.folder, before);
    if (server_) {
      for (int i = 0; i < kPumpsAfterWarmup && !server_->child.done(); ++i) server_->child.pump();
      server_->log.rotate_to(record_.folder + kWarmupLog);
    }
    return std::nullopt;
  }

  std::optional<Failure> run_command(const Variables& variables, bool is_measured) {
    const HookOptions options{is_tracing(variables), spec_.steps};
    std::optional<Hook> hook;
    // A pattern's steps are the user's choice, and a trace would add its pause to one of them.
    if (spec_.hook && !spec_.pattern) hook.emplace(record_.folder, options);
    StepLimit limit(options, hook ? &*hook : nullptr, record_);
    LoggedChild command(spec_.command, hook ? hook->added_to(variables) : variables, context_,
                        record_.folder + kOutputLog, context_.echo);
    const auto start = SteadyClock::now();
    GpuSampler sampler(context_.probe, is_measured ? context_.claim.gpus : std::vector<Gpu>{});
    std::optional<Failure> failure;
    bool has_enough_steps = false;
    while (!command.child.done() && !failure && !has_enough_steps) {
      command.child.pump(server_ ? &server_->child : nullptr);
      failure = reason_to_stop(command.child, SteadyClock::now() - start);
      has_enough_steps = !failure && !command.child.ending().status && limit.is_reached();
    }
    // Launchers report their own end as an error, which would only alarm.
    if (has_enough_steps) command.log.stop_echo();
    command.child.stop();
    const CommandStatus ending = command.child.ending();
    record_.exit_status = ending.status;
    record_.wall = ending.wall;
    record_gpu_usage(sampler.finish(), ending.wall.value_or(0ns));
    if (hook && is_measured) hook->collect(record_, context_.secrets);
    if (has_enough_steps) {
      record_.exit_status.reset();
      return std::nullopt;
    }

    if (!failure && ending.status != 0) failure = diagnose(command);
    // A client fails in many ways when its server runs out of memory.
    const bool server_ran_out = server_ && !server_->log.out_of_memory_line.empty();
    if (failure && failure->status == RunStatus::kFail && server_ran_out) {
      return Failure{RunStatus::kOom, "the server: " + quote_line(server_->log.out_of_memory_line)};
    }
    return failure;
  }

  [[nodiscard]] std::optional<Failure> reason_to_stop(const Child& command, Nanos elapsed) const {
    if (command.ending().status) return std::nullopt;  // It has ended by itself.
    if (is_interrupted()) return interrupted_failure();
    if (spec_.timeout && elapsed > *spec_.timeout) {
      return Failure{RunStatus::kTimeout, "stopped after " + format_time(*spec_.timeout)};
    }
    if (server_ && server_->child.ending().status) {
      return diagnose(*server_).with_prefix("the server ended early: ");
    }
    return std::nullopt;
  }

  void record_gpu_usage(const GpuSamples& sampled, Nanos wall) {
    if (sampled.samples.empty()) return;
    write_file(record_.folder + kSamplesFile, samples_csv(sampled.samples));
    // If it is not known which GPUs are the command's, they are taken to be those that worked.
    // That cannot be right if more worked than the command has.
    const std::optional<std::size_t> uncertain_count = context_.claim.uncertain_count;
    record_.gpu = gpu_usage(sampled.samples, wall, spec_.devices && !uncertain_count);
    if (uncertain_count && record_.gpu.indices.size() > *uncertain_count) record_.gpu = {};
    record_.gpu.tenants = sampled.tenants;
  }

  /// Says why a process failed, or ended when it should not have.
  [[nodiscard]] Failure diagnose(const LoggedChild& process) const {
    const CommandStatus ending = process.child.ending();
    const CommandLog& log = process.log;
    if (ending.start_error != 0) {
      return {RunStatus::kBlocked, context_.secrets.remove_from(process.program) + ": " +
                                       std::generic_category().message(ending.start_error)};
    }
    constexpr int kStatusKilled = kSignalStatusBase + SIGKILL;
    const int status = ending.status.value_or(kStatusKilled);
    if (!log.disk_full_line.empty()) return {RunStatus::kBlocked, quote_line(log.disk_full_line)};
    if (!log.out_of_memory_line.empty()) {
      return {RunStatus::kOom, quote_line(log.out_of_memory_line)};
    }
    if (status == kStatusKilled && oom_kill_counter() != oom_kills_at_start_) {
      return {RunStatus::kOom, "the kernel killed it for want of memory"};
    }
    // Programs often mention a missing optional module and go on, so only the last line counts.
    const bool lacks_something = !log.missing_line.empty() && log.missing_line == log.last_line;
    if (lacks_something || status == kStatusNotExecutable || status == kStatusNotFound) {
      return {RunStatus::kBlocked, quote_line(log.last_line)};
    }
    std::string reason = describe_status(status);
    if (!log.last_line.empty()) reason += ": " + quote_line(log.last_line);
    return {RunStatus::kFail, reason};
  }

  const ExecutionContext& context_;
  const RunSpec& spec_;
  RunRecord& record_;
  std::string oom_kills_at_start_ = oom_kill_counter();
  bool server_is_ready_ = false;
  std::unique_ptr<LoggedChild> server_;
};

/// Whether a scheduler may have cancelled the command without having signalled laptime yet. Under
/// Slurm the status shows nothing, because a command that catches the signal may exit with any.
bool may_be_cancelled(const ExecutionContext& context, const RunRecord& record) {
  return record.exit_status == kSignalStatusBase + SIGTERM ||
         context.variables.contains("SLURM_ARRAY_TASK_ID");
}

std::vector<std::string> find_tenants_after_run(const ExecutionContext& context) {
  if (find_tenants(context.probe, context.claim.gpus).empty()) return {};
  await_interrupt(kMaxGpuReleaseDelay);
  return find_tenants(context.probe, context.claim.gpus);
}

}  // namespace

void execute(const ExecutionContext& context, RunRecord& record) {
  std::vector<std::string> tenants = find_tenants(context.probe, context.claim.gpus);
  std::optional<Failure> failure = Execution(context, record).run();
  if (may_be_cancelled(context, record)) {
    await_interrupt(kMaxCancelDelay);
    if (is_interrupted()) failure = interrupted_failure();
  }
  record.status = RunStatus::kPass;
  if (failure) {
    record.status = failure->status;
    record.reason = failure->reason;
  }
  // The record names the tenants from before the run, or else during it, or else after it.
  if (tenants.empty()) tenants = record.gpu.tenants;
  if (tenants.empty()) tenants = find_tenants_after_run(context);
  const std::set<std::string> distinct(tenants.begin(), tenants.end());
  record.gpu.tenants.assign(distinct.begin(), distinct.end());
}

}  // namespace laptime
