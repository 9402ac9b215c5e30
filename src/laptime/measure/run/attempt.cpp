#include "laptime/measure/run/attempt.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/run/child.h"
#include "laptime/measure/run/gpu_claim.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/keeper.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/run/sampler.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;
using RunClock = std::chrono::steady_clock;

struct Failure {
  RunStatus status;
  std::string reason;
};
using Outcome = std::optional<Failure>;

std::string kernel_kills() {
  const std::string counters = read_if_there("/proc/vmstat");
  const std::size_t at = std::min(counters.find("oom_kill "), counters.size());
  return counters.substr(at, counters.find('\n', at) - at);
}

std::string quotation(const std::string& line) {
  return shorten(printable(line), 200);
}

std::set<fs::path> files_under(const std::string& folder) {
  return {fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
}

/// Those that a server still writes to.
std::set<fs::path> open_files() {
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

class Processes {
 public:
  Processes(const Attempt& how, RunRecord& record) : how_(how), spec_(how.spec), record_(record) {}

  Outcome run() {
    Outcome outcome = spec_.server ? start_server(*spec_.server) : std::nullopt;
    if (outcome) outcome->reason.insert(0, "the server: ");
    if (!outcome && spec_.warmups > 0 && (spec_.server || !spec_.is_warm)) outcome = warm_up();
    if (!outcome) outcome = run_command(how_.variables, true);
    if (server_) server_->stop();
    return outcome;
  }

 private:
  /// Why a command ended, given that it should not have.
  [[nodiscard]] Failure failure_of(const std::string& program, const Ending& ending,
                                   const CommandLog& log) const {
    if (ending.start_error != 0) {
      return {RunStatus::kBlocked, how_.secrets.remove_from(program) + ": " +
                                       std::generic_category().message(ending.start_error)};
    }
    const int status = ending.status.value_or(128 + SIGKILL);
    if (!log.disk_line.empty()) return {RunStatus::kBlocked, quotation(log.disk_line)};
    if (!log.memory_line.empty()) return {RunStatus::kOom, quotation(log.memory_line)};
    if (status == 128 + SIGKILL && kernel_kills() != kills_) {
      return {RunStatus::kOom, "the kernel killed it for want of memory"};
    }
    const bool lacks = !log.lack_line.empty() && log.lack_line == log.last_line;
    if (lacks || status == 126 || status == 127) {
      return {RunStatus::kBlocked, quotation(log.last_line)};
    }
    const std::string how =
        status > 128 && status < 160
            ? fmt::format("signal {}, {}", status - 128, ::strsignal(status - 128))
            : fmt::format("exit status {}", status);
    return {RunStatus::kFail, how + (log.last_line.empty() ? "" : ": " + quotation(log.last_line))};
  }

  Outcome start_server(const ServerSpec& spec) {
    const bool by_url = !spec.ready_url.empty();
    if (by_url && answers(spec.ready_url, true)) {
      return Failure{RunStatus::kBlocked, "another already answers at " + redact(spec.ready_url)};
    }
    CommandLog& log = server_log_.emplace(record_.folder + kServerLog, how_.secrets, false);
    if (!by_url) {
      log.watch = [this, pattern = std::make_shared<RE2>(spec.ready_line)](std::string_view line) {
        ready_ = ready_ || RE2::PartialMatch(line, *pattern);
      };
    }
    Child& server = server_.emplace(spec.command, how_.variables, spec_.directory, log);
    const auto start = RunClock::now();
    for (auto asked = start; !ready_;) {
      server.pump();
      if (is_interrupted()) return Failure{RunStatus::kFail, "interrupted"};
      if (server.done()) return failure_of(spec.command[0], server.ending(), log);
      if (RunClock::now() - start > spec.patience) {
        return Failure{RunStatus::kTimeout, "not ready after " + format_time(spec.patience)};
      }
      if (!by_url || RunClock::now() - asked < 200ms) continue;
      ready_ = answers(spec.ready_url);
      asked = RunClock::now();
    }
    return std::nullopt;
  }

  /// What they write must not be taken for the measurement's.
  Outcome warm_up() {
    const std::set<fs::path> before = files_under(record_.folder);
    for (int i = 0; i < spec_.warmups; ++i) {
      if (Outcome outcome =
              run_command(changed(how_.variables, {{"LAPTIME_ENABLE_PROFILER", "false"},
                                                   {"LAPTIME_WARMUP", std::to_string(i + 1)}}),
                          false)) {
        outcome->reason.insert(0, "in warm-up: ");
        return outcome;
      }
    }
    const std::set<fs::path> open = open_files();
    const std::set<fs::path> after = files_under(record_.folder);
    std::error_code not_empty;
    std::for_each(after.rbegin(), after.rend(), [&](const fs::path& path) {
      if (!before.contains(path) && !open.contains(path)) fs::remove(path, not_empty);
    });
    if (!server_) return std::nullopt;
    for (int i = 0; i < 5 && !server_->done(); ++i) {
      server_->pump();  // for what it logs after it answers
    }
    server_log_->set_aside(record_.folder + kWarmupLog);
    return std::nullopt;
  }

  /// If it is not known which GPUs are the command's, they are those that worked, unless more did.
  [[nodiscard]] GpuUsage usage_in(const std::vector<GpuSample>& samples, Nanos wall) const {
    const std::optional<std::size_t> uncertain = how_.claim.uncertain_count;
    GpuUsage usage = gpu_usage(samples, wall, spec_.devices && !uncertain);
    if (uncertain && usage.indices.size() > *uncertain) return {};
    return usage;
  }

  Outcome run_command(const Variables& variables, bool measured) {
    CommandLog log(record_.folder + kOutputLog, how_.secrets, how_.echo);
    Child child(spec_.command, variables, spec_.directory, log);
    const auto start = RunClock::now();
    GpuSampler sampler(how_.probe, measured ? how_.claim.gpus : std::vector<Gpu>{});
    Outcome outcome;
    while (!child.done() && !outcome) {
      child.pump(server_ ? &*server_ : nullptr);
      outcome = reason_to_stop(child, RunClock::now() - start);
    }
    child.stop();
    sampler.stop();
    const Ending ending = child.ending();
    record_.exit_status = ending.status;
    record_.wall = ending.wall;
    if (!sampler.samples.empty()) {
      write_file(record_.folder + kSamplesFile, samples_csv(sampler.samples));
      record_.gpu = usage_in(sampler.samples, ending.wall.value_or(0ns));
      record_.gpu.tenants = sampler.strangers;
    }
    if (!outcome && ending.status != 0) outcome = failure_of(spec_.command[0], ending, log);
    if (outcome && outcome->status == RunStatus::kFail && server_log_ &&
        !server_log_->memory_line.empty()) {
      outcome = {RunStatus::kOom, "the server: " + quotation(server_log_->memory_line)};
    }
    return outcome;
  }

  [[nodiscard]] Outcome reason_to_stop(const Child& child, Nanos elapsed) const {
    if (child.ending().status) return std::nullopt;
    if (is_interrupted()) return Failure{RunStatus::kFail, "interrupted"};
    if (spec_.timeout && elapsed > *spec_.timeout) {
      return Failure{RunStatus::kTimeout, "stopped after " + format_time(*spec_.timeout)};
    }
    if (!server_ || !server_->ending().status) return std::nullopt;
    Failure failure = failure_of(spec_.server->command[0], server_->ending(), *server_log_);
    failure.reason.insert(0, "the server ended early: ");
    return failure;
  }

  const Attempt& how_;
  const RunSpec& spec_;
  RunRecord& record_;
  std::string kills_ = kernel_kills();
  bool ready_ = false;
  std::optional<CommandLog> server_log_;
  std::optional<Child> server_;
};

/// A scheduler signals a job's processes one by one, so the command may end, with any status if it
/// catches the signal, before ours has come.
bool may_be_cancelled(const Attempt& how, const RunRecord& record) {
  return record.exit_status == 128 + SIGTERM || how.variables.contains("SLURM_ARRAY_TASK_ID");
}

}  // namespace

void attempt(const Attempt& how, RunRecord& record) {
  std::vector<std::string> tenants = find_tenants(how.probe, how.claim.gpus);
  Outcome outcome = Processes(how, record).run();
  if (may_be_cancelled(how, record)) {
    await_interrupt(1s);
    if (is_interrupted()) outcome = {RunStatus::kFail, "interrupted"};
  }
  record.status = outcome ? outcome->status : RunStatus::kPass;
  record.reason = outcome ? outcome->reason : "";
  if (tenants.empty()) tenants = record.gpu.tenants;
  if (tenants.empty() && !find_tenants(how.probe, how.claim.gpus).empty()) {
    // The driver may still be freeing the command's own memory.
    await_interrupt(2s);
    tenants = find_tenants(how.probe, how.claim.gpus);
  }
  const std::set<std::string> distinct(tenants.begin(), tenants.end());
  record.gpu.tenants.assign(distinct.begin(), distinct.end());
}

}  // namespace laptime
