#include "laptime/ingest/record_contents.h"

#include <filesystem>

#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/replay/forecast.h"
#include "laptime/analysis/steps/traced_steps.h"
#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/ingest/logs.h"
#include "laptime/ingest/printed_figures.h"
#include "laptime/ingest/traces.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {
namespace {

// This keeps a warning to a few lines.
constexpr std::size_t kMaxLogsListed = 4;

std::size_t index_nearest_mean(const std::vector<double>& times) {
  CHECK(!times.empty());
  const double centre = mean(times).value();
  const auto nearest =
      std::ranges::min_element(times, {}, [&](double time) { return std::abs(time - centre); });
  return static_cast<std::size_t>(nearest - times.begin());
}

/// Returns the mean of one of the rates; nothing if a repeat lacks it.
std::optional<double> mean_rate(const std::vector<StepStatistics>& repeats,
                                std::optional<double> StepStatistics::*rate) {
  double sum = 0;
  for (const StepStatistics& stats : repeats) {
    const std::optional<double> own = stats.*rate;
    if (!own) return std::nullopt;
    sum += *own;
  }
  return sum / static_cast<double>(repeats.size());
}

/// Lists the files at `place` in a record, or all that the command wrote if `place` is empty.
Listing list_possible_logs(const RunRecord& record, const std::string& place) {
  Listing inputs;
  if (place.empty()) {
    inputs = written_by_command(record);
  } else {
    inputs = list_inputs(record.path + place);
  }
  // A command may print anything, so a file that is no log is no error.
  for (Input& input : inputs.files) input.named = false;
  return inputs;
}

std::vector<StepLog> logs_at(const RunRecord& record, const std::string& place,
                             const LogOptions& options) {
  if (!std::filesystem::exists(record.path + place)) return {};
  std::string why_none;
  return read_logs(list_possible_logs(record, place), options, why_none);
}

std::optional<Nanos> logged_step(const Repeats& repeats) {
  std::vector<double> times;
  for (const RunRecord* record : repeats.usable()) {
    std::vector<StepLog> logs = logs_at(*record, kProfileFolder, {});
    if (logs.size() != 1) return std::nullopt;
    const StepStatistics steps = step_statistics(std::move(logs[0]), {}, {});
    if (steps.counts_profiled_steps()) return std::nullopt;
    times.push_back(to_double(steps.step));
  }
  return to_nanos(mean(times).value());
}

}  // namespace

Listing written_by_command(const RunRecord& record) {
  Listing inputs = list_inputs(record.path);
  std::erase_if(inputs.files, [&](const Input& input) {
    const std::string name =
        "/" + std::filesystem::path(input.path).lexically_relative(record.path).string();
    return name == kRecordFile || name == kReproScript || name == kSamplesFile ||
           name == kWarmupLog;
  });
  return inputs;
}

bool has_traces(const RunRecord& record) {
  Listing inputs = written_by_command(record);
  return holds_traces(inputs) == Traced::kYes;
}

StepLog wall_time_log(const RunRecord& record) {
  if (!record.wall) throw Error(record.path + ": did not run: " + record.outcome());
  StepLog log{.name = record.path,
              .format = kWallTime,
              .ranks = {{0, {{.duration = record.wall}}}},
              .files = {record.path + kRecordFile}};
  if (record.devices) log.setting.devices = *record.devices;
  for (const auto& [code, message] : record.warnings) {
    if (code == "steps-unread") log.warnings.push_back({code, record.path + ": " + message});
  }
  return log;
}

Job traced_job(const RunRecord& record, const TraceOptions& options, const Selection& selection) {
  return make_job(record.path, read_profile(std::vector{written_by_command(record)}, options),
                  selection);
}

Job traced_job(const Repeats& repeats, const TraceOptions& options, const Selection& selection) {
  std::vector<Job> jobs;
  for (const RunRecord* record : repeats.usable()) {
    if (!has_traces(*record)) {
      throw Error(record->path +
                  ": has no trace; laptime traces the steps of PyTorch and JAX programs, and any "
                  "command can write a trace into $LAPTIME_RUN_DIR");
    }
    jobs.push_back(traced_job(*record, options, selection));
  }
  Job job = mean_of_repeats(std::move(jobs));
  job.name = repeats.name;
  if (!selection.stage && !selection.rank && !selection.kind) {
    job.unprofiled_step = logged_step(repeats);
  }
  add_new_warnings(job.profile.warnings, repeats.warnings);
  return job;
}

std::optional<StepLog> logged_steps(const RunRecord& record, LogOptions options,
                                    Warnings& warnings) {
  if (!options.pattern && !options.tag) options.pattern = record.pattern;
  std::vector<StepLog> logs;
  for (const char* place : {kProfileFolder, kOutputLog, kServerLog, ""}) {
    logs = logs_at(record, place, options);
    if (logs.size() != 1) continue;
    logs[0].name = record.path;
    if (logs[0].is_of_hook()) {
      const std::vector<StepLog> printed = logs_at(record, kOutputLog, options);
      if (printed.size() == 1) add_printed_figures(printed[0], logs[0]);
    }
    if (record.devices) logs[0].setting.devices = *record.devices;
    return std::move(logs[0]);
  }
  if (logs.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const StepLog& log : logs) {
    names.push_back(std::filesystem::path(log.name).lexically_relative(record.path));
  }
  warnings.push_back({"steps-unread", "its logs are of several runs, so none is used; name one: " +
                                          list_in_words(names, kMaxLogsListed)});
  return std::nullopt;
}

std::optional<StepLog> marked_steps(const RunRecord& record) {
  std::vector<StepLog> logs =
      logs_at(record, record.pattern ? kOutputLog : kProfileFolder, {.pattern = record.pattern});
  if (logs.size() != 1) return std::nullopt;
  return std::move(logs[0]);
}

std::optional<StepLog> steps_in(const RunRecord& record, const LogOptions& logs,
                                const TraceOptions& traces, Warnings& warnings) {
  if (std::optional<StepLog> log = logged_steps(record, logs, warnings)) return log;
  if (!has_traces(record)) return std::nullopt;
  StepLog log = log_of(traced_job(record, traces), {});
  if (!log.has_steps || log.doubtful) return std::nullopt;
  return log;
}

Job mean_of_repeats(std::vector<Job> repeats) {
  if (repeats.size() == 1) return std::move(repeats[0]);
  std::vector<double> times;
  LedgerSum sum;
  std::vector<const StepKinds*> all_kinds;
  Warnings warnings;
  std::vector<Coverage> coverages;
  for (const Job& job : repeats) {
    coverages.push_back(job.coverage);
    times.push_back(to_double(job.ledger.step));
    sum.add(job.ledger);
    all_kinds.push_back(&job.kinds);
    add_new_warnings(warnings, job.profile.warnings);
  }
  // One repeat that cannot be trusted makes their mean so too.
  const auto doubtful = std::ranges::find_if(
      repeats, [](const Job& job) { return job.doubtful() || !job.has_steps(); });
  std::size_t typical = index_nearest_mean(times);
  if (doubtful != repeats.end()) typical = static_cast<std::size_t>(doubtful - repeats.begin());
  StepKinds kinds = mean_kinds(all_kinds);
  Job job = std::move(repeats[typical]);
  job.kinds = std::move(kinds);
  job.ledger = sum.divided_by(times.size(), to_nanos(mean(times).value()));
  job.profile.warnings = std::move(warnings);
  job.repeats = std::move(times);
  job.coverage = mean_coverage(coverages);
  job.predicted_unprofiled_step = predict_unprofiled_step(job);
  return job;
}

StepStatistics mean_of_repeats(std::vector<StepStatistics> repeats) {
  if (repeats.size() == 1) return std::move(repeats[0]);
  std::vector<double> times;
  std::map<std::string, std::vector<double>> stages;
  std::vector<Coverage> coverages;
  std::vector<const StepKinds*> all_kinds;
  for (const StepStatistics& stats : repeats) {
    all_kinds.push_back(&stats.kinds);
    coverages.push_back(stats.coverage);
    times.push_back(to_double(stats.step));
    for (const auto& [name, time] : stats.stages) stages[name].push_back(to_double(time));
  }
  StepStatistics stats = repeats[index_nearest_mean(times)];
  for (const StepStatistics& other : repeats) {
    add_new_warnings(stats.log.warnings, other.log.warnings);
  }
  stats.step = to_nanos(mean(times).value());
  for (auto& [name, time] : stats.stages) time = to_nanos(mean(stages[name]).value());
  stats.tflops = mean_rate(repeats, &StepStatistics::tflops);
  stats.tokens_per_second = mean_rate(repeats, &StepStatistics::tokens_per_second);
  stats.mfu = mean_rate(repeats, &StepStatistics::mfu);
  stats.kinds = mean_kinds(all_kinds);
  stats.repeats = std::move(times);
  stats.coverage = mean_coverage(coverages);
  return stats;
}

}  // namespace laptime
