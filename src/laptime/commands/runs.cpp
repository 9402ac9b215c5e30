#include "laptime/commands/runs.h"

#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/steps/traced_steps.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/ingest/logs.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"

namespace laptime::cli {
namespace {

double parse_amount(const std::string& text) {
  const std::optional<double> amount = parse_number<double>(trim(text));
  if (!(amount > 0 && amount < 1e30)) throw Error("'" + text + "' is not a number above 0");
  return *amount;
}

void refuse_several(const std::vector<StepLog>& logs, const std::string& path) {
  if (logs.size() < 2) return;
  std::vector<std::string> names;
  names.reserve(logs.size());
  for (const StepLog& log : logs) names.push_back(log.name);
  throw Error(fmt::format("{}: holds {} logged runs; name one, or use `laptime compare`: {}", path,
                          logs.size(), list_in_words(names, 12)));
}

}  // namespace

void RunLoader::declare(std::vector<Option>& options) {
  input.declare(options);
  output.declare(options);
  options.insert(
      options.end(),
      {{"--logs", "", "Read logs, even where there are traces beside them",
        [this](auto&) { wants_logs_ = true; }},
       {"--pattern", "REGEX",
        "Steps are the lines that match, with groups such as (?P<ms>...) and (?P<step>...)",
        [this](auto& pattern) {
          check_pattern(pattern);
          logs_.pattern = pattern;
        }},
       {"--tag", "NAME", "The TensorBoard scalar that is the step time, in seconds",
        [this](auto& tag) { logs_.tag = tag; }},
       {"--tflops-per-step", "N", "For a log: the work of a step on each device",
        [this](auto& n) { setting_.tflops_per_step = parse_amount(n); }},
       {"--device", "NAME", "For a log's MFU: the device, as in 'TPU v5p' or 'H100 SXM'",
        [this](auto& name) { setting_.device = name; }},
       {"--dtype", "TYPE", "For a log's MFU: the type whose peak applies (default: bf16)",
        [this](auto& type) { setting_.dtype = lower_case(type); }}});
}

Job RunLoader::job_of(std::string name, Profile profile) const {
  return make_job(std::move(name), std::move(profile), input.selection());
}

std::vector<LoadedRun> RunLoader::traced_runs(const Listing& inputs, const std::string& path,
                                              bool only_one) const {
  std::vector<LoadedRun> runs;
  if (only_one) {
    runs.emplace_back(
        job_of(display_name(path), load_profile(std::vector{inputs}, input.reading())));
    return runs;
  }
  for (TracedRun& run : load_traced_runs(inputs, input.reading())) {
    runs.emplace_back(job_of(run.name, std::move(run.profile)));
  }
  return runs;
}

std::vector<LoadedRun> RunLoader::load(Listing& inputs, const std::string& path, bool logs_first,
                                       bool only_one) const {
  const bool only_logs = wants_logs();
  const Traced traced = only_logs ? Traced::kNo : holds_traces(inputs);
  const bool is_one_file = inputs.files.size() == 1 && inputs.files[0].named;
  if (traced == Traced::kYes && (!logs_first || is_one_file)) {
    return traced_runs(inputs, path, only_one);
  }
  std::string no_traces;
  try {
    if (traced == Traced::kPerhaps && !logs_first) return traced_runs(inputs, path, only_one);
  } catch (const Error& error) {
    no_traces = error.what();
  }
  std::string why_none;
  std::vector<StepLog> logs = load_logs(inputs, logs_, why_none);
  if (logs.empty()) {
    if (!no_traces.empty()) throw Error(no_traces);
    // Where no log has a word to say, the reader of traces may find one, or have.
    const bool try_traces = traced == Traced::kYes || (traced == Traced::kPerhaps && is_one_file) ||
                            (why_none.empty() && !only_logs);
    if (try_traces) return traced_runs(inputs, path, only_one);
    throw Error(why_none.empty() ? display_name(path) + ": holds no log with steps" : why_none);
  }
  if (only_one) refuse_several(logs, display_name(path));
  return {std::make_move_iterator(logs.begin()), std::make_move_iterator(logs.end())};
}

std::vector<LoadedRun> RunLoader::load_all(Listing& inputs, const std::string& path) const {
  return load(inputs, path, false, false);
}

LoadedRun RunLoader::load_one(const std::string& path, bool logs_first) const {
  Listing inputs = list_path(path);
  std::optional<Repeats> repeats = find_one_configuration(inputs);
  if (repeats) return std::move(*repeats);
  try {
    return std::move(load(inputs, path, logs_first, true).front());
  } catch (const Error&) {
    if (!wants_logs()) refuse_results(path);
    throw;
  }
}

bool RunLoader::is_traced(const LoadedRun& run) const {
  const auto* repeats = std::get_if<Repeats>(&run);
  return repeats == nullptr ? std::holds_alternative<Job>(run)
                            : !wants_logs() && are_traced(*repeats);
}

Job RunLoader::job_of(LoadedRun run) const {
  if (Job* job = std::get_if<Job>(&run)) return std::move(*job);
  return traced_job(std::get<Repeats>(run), input.reading(), input.selection());
}

StepStatistics RunLoader::pace_in(StepLog log) const {
  return step_statistics(std::move(log), {input.reading().steps.skip, input.selection(), setting_},
                         output.view().devices);
}

std::optional<StepStatistics> RunLoader::steps_of(const RunRecord& record) const {
  Warnings unused_logs;  // the record has these, unless the options find other logs
  std::optional<StepLog> log = steps_in(record, logs_, input.reading(), unused_logs);
  if (!log && (logs_.pattern || logs_.tag)) {
    throw Error(
        record.path + ": " +
        (unused_logs.empty() ? "its logs have no steps that match" : unused_logs[0].message));
  }
  return log ? std::optional(pace_in(std::move(*log))) : std::nullopt;
}

StepStatistics RunLoader::pace_of(const LoadedRun& run, bool by_wall) const {
  if (const Job* job = std::get_if<Job>(&run)) return pace_in(log_of(*job, output.view().devices));
  if (const auto* log = std::get_if<StepLog>(&run)) return pace_in(*log);
  const auto& repeats = std::get<Repeats>(run);
  std::vector<StepStatistics> all_stats;
  for (const RunRecord* record : repeats.usable()) {
    std::optional<StepStatistics> stats =
        by_wall ? step_statistics(wall_time_log(*record), {}, {}) : steps_of(*record);
    if (stats) all_stats.push_back(std::move(*stats));
  }
  if (all_stats.empty()) return pace_of(run, true);
  const std::size_t bare = repeats.usable().size() - all_stats.size();
  StepStatistics stats = mean_of_repeats(std::move(all_stats));
  if (bare > 0) {
    stats.log.warnings.push_back(
        {"steps-unread",
         repeats.name + ": left out " + count_of(bare, "run") + " that logged no steps"});
  }
  stats.log.name = repeats.name;
  add_new(stats.log.warnings, repeats.warnings);
  return stats;
}

}  // namespace laptime::cli
