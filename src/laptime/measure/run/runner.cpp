#include "laptime/measure/run/runner.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/run/attempt.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLeastFreeBytes = 16384;

Variables recorded_variables(const Variables& variables, const VariableChanges& changes,
                             const Secrets& secrets) {
  Variables kept;
  for (const auto& [name, value] : variables) {
    if (affects_speed(name) || is_switch(name, value) || changes.contains(name)) {
      kept[name] = secrets.redact(name, value);
    }
  }
  return kept;
}

/// StepProfiler's, and one that keeps Python's output from being lost when it is killed.
VariableChanges own_changes(const RunSpec& spec, const Variables& variables,
                            const std::string& folder) {
  VariableChanges changes{
      {"LAPTIME_RUN_DIR", folder},
      {"LAPTIME_OUTPUT_DIR", folder + kProfileFolder},
      {"LAPTIME_RUN_NAME", ""},
      {"LAPTIME_LOG_STEPS", "true"},
      {"LAPTIME_ENABLE_PROFILER", "false"},
      {"PYTHONUNBUFFERED", value_in(variables, "PYTHONUNBUFFERED").value_or("1")}};
  if (spec.trace) {
    changes["LAPTIME_ENABLE_PROFILER"] =
        value_in(variables, "LAPTIME_ENABLE_PROFILER").value_or("true");
  }
  for (const auto& [name, value] : variables) {
    if (name.starts_with("LAPTIME_") && contains(name, "PROFILER")) changes.emplace(name, value);
  }
  return changes;
}

void add_steps(RunRecord& record) {
  try {
    record.traced = has_traces(record);
    std::optional<StepLog> log = steps_in(record, {}, {}, record.warnings);
    if (!log && record.pattern && record.passed()) throw Error("no line matches the pattern");
    if (!log) return;
    const StepStatistics stats = step_statistics(std::move(*log), {}, {});
    if (!stats.timed) return;
    const auto warmup =
        std::ranges::count(stats.log.ranks.begin()->second, LogUse::kWarmup, &LoggedStep::use);
    record.steps = {stats.log.format, stats.samples.size(), static_cast<std::size_t>(warmup),
                    stats.step, stats.stages};
  } catch (const Error& error) {
    record.warnings.push_back(
        {"steps-unread", std::string("its steps are unknown: ") + error.what()});
  }
}

VariableChanges to_repeat(const RunSpec& spec, const RunRecord& record, VariableChanges variables) {
  variables.insert(record.variables.begin(), record.variables.end());
  for (const auto& [name, value] : spec.changes) {
    if (!value) variables.emplace(name, value);
  }
  variables.erase("LAPTIME_GPUS_HELD");
  return variables;
}

}  // namespace

std::string python_of(const RunSpec& spec, const Variables& variables) {
  static const RE2 named(R"((.*/)?python[\d.]*)");
  std::string python = RE2::FullMatch(spec.command[0], named) ? spec.command[0] : "python3";
  if (contains(python, "/")) return fs::path(spec.directory) / python;
  const std::string path = value_in(variables, "PATH").value_or("");
  for (const std::string_view folder : split(path, ':')) {
    const fs::path candidate = fs::path(spec.directory) / folder / python;
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return python;
}

Secrets secrets_of(const RunSpec& spec, const Variables& variables) {
  Secrets secrets;
  secrets.add(variables);
  secrets.add(spec.fields);
  secrets.add(spec.command);
  if (spec.server) {
    secrets.add(spec.server->command);
    secrets.add_text(spec.server->ready_url);
  }
  return secrets;
}

Runner::Runner(Say say, bool echo) : say_(std::move(say)), echo_(echo), probe_(warnings_) {}

Environment Runner::environment_for(const RunSpec& spec, const Variables& variables) {
  const std::string python = python_of(spec, variables);
  if (!by_python_.contains(python)) {
    by_python_[python] = capture_environment(probe_, variables, spec.directory, python);
  }
  return by_python_[python];
}

RunRecord Runner::run(RunSpec spec, const std::string& folder, bool keep_interrupted) {
  spec.directory = absolute_path(spec.directory);
  const Variables variables = changed(own_variables(), spec.changes);
  const Secrets secrets = secrets_of(spec, variables);
  RunRecord record{
      .path = folder,
      .folder = folder,
      .command = secrets.redact(spec.command),
      .server = spec.server ? secrets.redact(spec.server->command) : std::vector<std::string>{},
      .directory = spec.directory,
      .environment = environment_for(spec, variables),
      .variables = recorded_variables(variables, spec.changes, secrets),
      .devices = spec.devices,
      .warmups = spec.warmups,
      .point = spec.point,
      .fields = secrets.redact_values(spec.fields),
      .pattern = spec.pattern,
      .warnings = warnings_};
  record.environment.variables = secrets.redact_values(speed_variables(variables));
  settings_of(variables, record.warnings);
  const GpuClaim claim = claim_gpus(probe_, variables, spec.devices, say_);
  if (!spec.note_code) code_.before_run(spec);
  record.started = utc_now();
  VariableChanges added = own_changes(spec, variables, folder);
  added.insert(claim.changes.begin(), claim.changes.end());
  make_folder(folder);
  write_repro(spec, to_repeat(spec, record, added), record.folder, secrets);
  record.reason = claim.lack;
  if (claim.lack.empty()) {
    attempt({spec, changed(variables, added), secrets, echo_, probe_, claim}, record);
  }
  if (claim.uncertain_count) {
    record.warnings.push_back(
        {"gpu-order",
         "it cannot be told which GPUs the command was given, so all were locked and watched"});
  }
  if (is_interrupted() && !keep_interrupted) throw Interrupted();
  // The command may have lost a trace or a result to it, and not said so.
  std::error_code error;
  if (const fs::space_info space = fs::space(folder, error);
      !error && space.capacity > 0 && space.available < kLeastFreeBytes) {
    throw Error(folder + ": cannot be written: No space left on device");
  }
  for (const std::string& tenant : record.gpu.tenants) {
    record.warnings.push_back({"gpu-shared", tenant});
  }
  add_steps(record);
  if (spec.note_code) {
    spec.note_code(record);
  } else {
    code_.after_run(spec, record);
  }
  write_record(record);
  return record;
}

std::string absolute_path(const std::string& path) {
  return fs::weakly_canonical(fs::absolute(path));
}

std::string make_empty_folder(const std::string& path) {
  make_folder(path);
  if (!fs::is_empty(path)) throw Error(path + ": is not empty; name a new folder");
  return absolute_path(path);
}

std::string run_summary(const RunRecord& record) {
  std::string text = record.outcome();
  if (record.wall) text += ", " + format_time(*record.wall);
  if (record.steps && record.passed()) text += ", " + format_time(record.steps->step) + " per step";
  return text;
}

}  // namespace laptime
