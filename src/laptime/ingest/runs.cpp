#include "laptime/ingest/runs.h"

#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/logs.h"
#include "laptime/ingest/record_runs.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/result_files.h"
#include "laptime/ingest/step_runs.h"
#include "laptime/ingest/traces.h"

namespace laptime {
namespace {

constexpr std::size_t kMaxRunsNamed = 12;

enum class Wanted : std::uint8_t { kAllRuns, kOneRun, kSteps };

void refuse_several(const std::vector<Run>& runs, const std::string& path) {
  if (runs.size() < 2) return;
  std::vector<std::string> names;
  names.reserve(runs.size());
  for (const Run& run : runs) names.push_back(run.source);
  if (std::ranges::count(names, names[0]) > 1) {
    throw SeveralRuns(fmt::format("{}: holds {} results; use `laptime compare`", display_name(path),
                                  runs.size()));
  }
  const char* what = runs[0].steps ? "logged runs" : "results";
  throw SeveralRuns(fmt::format("{}: holds {} {}; name one, or use `laptime compare`: {}",
                                display_name(path), runs.size(), what,
                                list_in_words(names, kMaxRunsNamed)));
}

/// Returns false if there are no records, and it is no sweep.
bool add_recorded_runs(const Listing& inputs, const RunOptions& options, RunSet& set) {
  std::size_t records = 0;
  for (const Repeats& repeats : find_records(inputs, set.warnings)) {
    records += repeats.records.size();
    std::ranges::move(runs_of(repeats, options, set.warnings), std::back_inserter(set.runs));
  }
  const std::optional<SweepFile> sweep = read_sweep_file(inputs.root);
  if (!sweep) return records > 0;
  if (records == 0) throw Error(inputs.root + ": no run of this sweep has finished");
  if (records < sweep->runs) {
    set.warnings.push_back(
        {"unfinished-sweep",
         fmt::format("{}: has {} of its {}", inputs.root, records, count_of(sweep->runs, "run"))});
  }
  set.sweeps.push_back(*sweep);
  return true;
}

/// Reads a PATH that holds no records. First bytes do not always tell what a file is, so it tries
/// the readers in turn, and reports the failure of the one that came nearest.
class PathReader {
 public:
  PathReader(const std::string& path, Listing& inputs, const RunOptions& options, Wanted wanted)
      : name_(display_name(path)),
        inputs_(inputs),
        options_(options),
        wanted_(wanted),
        traced_(options.only_logs ? Traced::kNo : holds_traces(inputs)) {}

  std::vector<Run> runs(Warnings& warnings) {
    if (options_.only_logs || (traced_ == Traced::kYes && !is_piped_result())) return step_runs();
    std::vector<Run> results = read_result_files(inputs_, warnings, options_.tables);
    // A pipe can be read only once. Otherwise a table among logs is merely one of their
    // by-products.
    if (!results.empty() || is_pipe()) {
      std::ranges::move(read_table_files(inputs_, options_.tables, warnings),
                        std::back_inserter(results));
    }
    merge_summaries(results, warnings);
    if (results.size() == 1 && !is_pipe()) add_logged_alternative(results[0]);
    if (!results.empty()) return results;
    try {
      return step_runs();
    } catch (const Error& error) {
      results = read_table_files(inputs_, options_.tables, warnings);
      if (!results.empty()) return results;
      if (dynamic_cast<const NotATrace*>(&error) == nullptr) throw;
      throw Error(std::string(error.what()) +
                  "; nor is it a benchmark's result that laptime knows. Give figures of your own "
                  "as a table, such as a CSV with the header 'Config,Tokens/s'");
    }
  }

  /// Returns its traced or its logged runs, of which there is at least one.
  std::vector<Run> step_runs() {
    const bool logs_first = wanted_ == Wanted::kSteps;
    const bool is_one_file = inputs_.files.size() == 1 && inputs_.files[0].named;
    if (traced_ == Traced::kYes && (!logs_first || is_one_file)) return traced_runs();
    std::exception_ptr why_no_traces;
    try {
      if (traced_ == Traced::kPerhaps && !logs_first) return traced_runs();
    } catch (const Error&) {
      why_no_traces = std::current_exception();
    }
    std::string why_no_logs;
    std::vector<Run> logged;
    for (StepLog& log : read_logs(inputs_, options_.logs, why_no_logs)) {
      logged.push_back(run_of(std::move(log), options_));
    }
    if (!logged.empty()) return logged;
    if (why_no_traces) std::rethrow_exception(why_no_traces);
    // Where no log says what is wrong, the reader of traces may find a trace, or say so.
    const bool may_be_traced =
        traced_ == Traced::kYes || (traced_ == Traced::kPerhaps && is_one_file);
    if (may_be_traced || (why_no_logs.empty() && !options_.only_logs)) return traced_runs();
    throw Error(why_no_logs.empty() ? name_ + ": holds no log with steps" : why_no_logs);
  }

 private:
  [[nodiscard]] bool is_pipe() const {
    return inputs_.files.size() == 1 && inputs_.files[0].opened;
  }

  /// Any other JSON in a pipe is taken for a trace, since it cannot be read twice.
  [[nodiscard]] bool is_piped_result() const {
    if (!is_pipe()) return false;
    const std::unique_ptr<PeekedSource>& pipe = *inputs_.files[0].opened;
    return pipe && is_result_file(pipe->head());
  }

  /// A run may log its steps, and print or save a benchmark's result too. A bar or a total is more
  /// likely the benchmark's own than a log of steps.
  void add_logged_alternative(Run& result) const {
    std::string why_none;
    std::vector<StepLog> logs = read_logs(inputs_, options_.logs, why_none);
    if (logs.size() != 1 || logs[0].is_whole_run || is_indirect_format(logs[0].format)) return;
    result.alternatives = {result, run_of(std::move(logs[0]), options_)};
  }

  [[nodiscard]] std::vector<Run> traced_runs() const {
    std::vector<TracedRun> profiles;
    if (wanted_ == Wanted::kAllRuns) {
      profiles = read_traced_runs(inputs_, options_.traces);
    } else {
      profiles.push_back({name_, read_profile(std::vector{inputs_}, options_.traces)});
    }
    std::vector<Run> runs;
    for (TracedRun& traced : profiles) {
      runs.push_back(
          run_of(make_job(traced.name, std::move(traced.profile), options_.selection), options_));
    }
    return runs;
  }

  std::string name_;
  Listing& inputs_;
  const RunOptions& options_;
  Wanted wanted_;
  Traced traced_;
};

void add_runs_of_files(const std::string& path, Listing& inputs, const RunOptions& options,
                       RunSet& set) {
  for (Run& run : PathReader(path, inputs, options, Wanted::kAllRuns).runs(set.warnings)) {
    if (run.steps) add_new_warnings(set.warnings, run.steps->log.warnings);
    set.runs.push_back(std::move(run));
  }
}

}  // namespace

RunSet read_runs(const std::vector<std::string>& paths, const RunOptions& options) {
  RunSet set;
  for (const std::string& path : paths) {
    Listing inputs = list_inputs(path);
    if (add_recorded_runs(inputs, options, set)) continue;
    add_runs_of_files(path, inputs, options, set);
  }
  merge_summaries(set.runs, set.warnings);
  return set;
}

RunSet read_runs(Listing files, const RunOptions& options) {
  RunSet set;
  add_runs_of_files(files.root, files, options, set);
  return set;
}

Run read_run(const std::string& path, const RunOptions& options, Warnings& warnings) {
  Listing inputs = list_inputs(path);
  if (const std::optional<Repeats> repeats = find_one_configuration(inputs)) {
    return one_run_of(*repeats, options);
  }
  std::vector<Run> runs = PathReader(path, inputs, options, Wanted::kOneRun).runs(warnings);
  refuse_several(runs, path);
  if (!runs[0].passed()) {
    throw Error(display_name(path) + ": did not pass, so it has no time to compare");
  }
  return std::move(runs[0]);
}

StepStatistics read_steps(const std::string& path, const RunOptions& options) {
  Listing inputs = list_inputs(path);
  if (const std::optional<Repeats> repeats = find_one_configuration(inputs)) {
    return statistics_of(*repeats, options);
  }
  try {
    const std::vector<Run> runs = PathReader(path, inputs, options, Wanted::kSteps).step_runs();
    refuse_several(runs, path);
    return *runs[0].steps;
  } catch (const Error&) {
    if (!options.only_logs) refuse_results(path);
    throw;
  }
}

}  // namespace laptime
