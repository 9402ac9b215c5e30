#include "laptime/measure/run/runner.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/check.h"
#include "laptime/base/io/output.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/run/execution.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// With only a few blocks free, the disk counts as full.
constexpr std::uintmax_t kMinFreeBytes = 16384;

/// Returns the variables that a record keeps, redacted.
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

/// Returns the variables that make StepProfiler write into the record. PYTHONUNBUFFERED is among
/// them, so that Python's output is not lost when the command is killed.
VariableChanges variables_for_profiler(const RunSpec& spec, const Variables& variables,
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

/// Reads the steps from the logs or traces in the record. A failure to do so becomes a warning.
void add_steps(RunRecord& record) {
  const auto warn = [&](const std::string& reason) {
    record.warnings.push_back({"steps-unread", "its steps are unknown: " + reason});
  };
  try {
    record.traced = has_traces(record);
    std::optional<StepLog> log = steps_in(record, {}, {}, record.warnings);
    if (!log) {
      if (record.pattern && record.passed()) warn("no line matches the pattern");
      return;
    }
    const StepStatistics stats = step_statistics(std::move(*log), {}, {});
    if (!stats.timed) return;
    const auto warmup =
        std::ranges::count(stats.log.ranks.begin()->second, LogUse::kWarmup, &LoggedStep::use);
    record.steps = {stats.log.format, stats.samples.size(), static_cast<std::size_t>(warmup),
                    stats.step, stats.stages};
    record.steps_are = stats.log.steps_are;
  } catch (const Error& error) {
    warn(error.what());
  }
}

void warn_of_too_few_steps(RunRecord& record) {
  if (!record.max_steps || !record.passed() || record.was_ended()) return;
  const std::size_t steady = record.steps ? record.steps->steady : 0;
  if (std::cmp_greater_equal(steady, *record.max_steps)) return;
  record.warnings.push_back(
      {"few-steps", fmt::format("--steps is {}, but the command ran to its end with {}",
                                *record.max_steps, count_of(steady, "steady step"))});
}

/// Returns the `added` variables, the recorded ones, and those that the spec unsets.
VariableChanges variables_for_repro(const RunSpec& spec, const RunRecord& record,
                                    const VariableChanges& added) {
  VariableChanges variables = added;
  variables.insert(record.variables.begin(), record.variables.end());
  for (const auto& [name, value] : spec.changes) {
    if (!value) variables.emplace(name, value);
  }
  variables.erase(kGpusHeldVariable);
  return variables;
}

/// On a full disk, the command may have lost a trace or a result without saying so.
void refuse_full_disk(const std::string& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  if (!error && space.capacity > 0 && space.available < kMinFreeBytes) {
    throw Error(folder + ": cannot be written: No space left on device");
  }
}

void add_gpu_warnings(const GpuClaim& claim, RunRecord& record) {
  if (claim.uncertain_count) {
    record.warnings.push_back(
        {"gpu-order",
         "it cannot be told which GPUs the command was given, so all were locked and watched"});
  }
  for (const std::string& tenant : record.gpu.tenants) {
    record.warnings.push_back({"gpu-shared", tenant});
  }
}

}  // namespace

PythonInterpreter python_of(const RunSpec& spec) {
  static const RE2 python_name(R"((.*/)?python[\d.]*)");
  std::string program = "python3";
  if (RE2::FullMatch(spec.command.at(0), python_name)) program = spec.command[0];
  if (contains(program, "/")) return PythonInterpreter(fs::path(spec.directory) / program);
  const std::string path =
      value_in(changed(current_variables(), spec.changes), "PATH").value_or("");
  for (const std::string_view folder : split(path, ':')) {
    const fs::path candidate = fs::path(spec.directory) / folder / program;
    if (::access(candidate.c_str(), X_OK) == 0) return PythonInterpreter(candidate);
  }
  return PythonInterpreter(program);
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

Runner::Runner(ProgressCallback on_progress, bool echo)
    : on_progress_(std::move(on_progress)), echo_(echo), probe_(probe_warnings_) {}

Environment Runner::environment_for(const RunSpec& spec, const Variables& variables,
                                    PythonInterpreter& python) {
  if (!environments_.contains(python.path())) {
    environments_[python.path()] = capture_environment(probe_, variables, spec.directory, python);
  }
  return environments_.at(python.path());
}

RunRecord Runner::run(RunSpec spec, const std::string& folder, bool keep_interrupted) {
  CHECK(!spec.command.empty());
  spec.directory = absolute_path(spec.directory);
  const Variables variables = changed(current_variables(), spec.changes);
  const Secrets secrets = secrets_of(spec, variables);
  PythonInterpreter python = python_of(spec);
  RunRecord record{.path = folder,
                   .folder = folder,
                   .command = secrets.redact(spec.command),
                   .server = secrets.redact(spec.server_command()),
                   .directory = spec.directory,
                   .environment = environment_for(spec, variables, python),
                   .variables = recorded_variables(variables, spec.changes, secrets),
                   .devices = spec.devices,
                   .warmups = spec.warmups,
                   .point = spec.point,
                   .fields = secrets.redact_values(spec.fields),
                   .pattern = spec.pattern,
                   .max_steps = spec.steps,
                   .warnings = probe_warnings_};
  record.environment.variables = secrets.redact_values(speed_variables(variables));
  settings_of(variables, record.warnings);  // for its warnings about flags that XLA would ignore

  const GpuClaim claim = claim_gpus(probe_, variables, spec.devices, on_progress_);
  if (!spec.record_code) code_watch_.before_run(spec, python);
  record.started = utc_now();
  VariableChanges added = variables_for_profiler(spec, variables, folder);
  added.insert(claim.changes.begin(), claim.changes.end());
  make_folder(folder);
  write_repro(spec, variables_for_repro(spec, record, added), record, secrets);
  if (claim.failure.empty()) {
    const RunSpec placed = spec.relocate ? spec.relocate(spec) : spec;
    const Variables all = changed(changed(current_variables(), placed.changes), added);
    execute({placed, all, secrets, echo_, probe_, claim}, record);
  } else {
    record.status = RunStatus::kBlocked;
    record.reason = claim.failure;
  }

  if (is_interrupted() && !keep_interrupted) throw Interrupted();
  refuse_full_disk(folder);
  add_gpu_warnings(claim, record);
  add_steps(record);
  warn_of_too_few_steps(record);
  if (spec.record_code) {
    spec.record_code(record);
  } else {
    code_watch_.after_run(spec, record);
  }
  // Only now is it known which of the uncommitted files are code, and which are outputs.
  if (record.uncommitted_code) {
    write_repro(spec, variables_for_repro(spec, record, added), record, secrets);
  }
  write_record(record);
  return record;
}

std::vector<RunRecord> Runner::run_repeats(RunSpec spec, const std::string& folder, int repeats) {
  const fs::path full_folder = absolute_path(folder);
  std::vector<RunRecord> records;
  for (int repeat = 1; repeat <= repeats && !is_interrupted(); ++repeat) {
    fs::path given_path = folder;
    fs::path full_path = full_folder;
    if (repeats > 1) {
      given_path /= std::to_string(repeat);
      full_path /= std::to_string(repeat);
    }
    RunRecord record = run(spec, full_path, /*keep_interrupted=*/true);
    record.path = given_path;
    spec.is_warm = record.passed();
    records.push_back(std::move(record));
  }
  return records;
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
