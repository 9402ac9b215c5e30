#include "laptime/ingest/record_runs.h"

#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/ingest/mean_runs.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/record_facts.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/result_files.h"
#include "laptime/ingest/step_runs.h"
#include "laptime/readers/results/pasted.h"

namespace laptime {
namespace {

/// A benchmark that saves its result also prints it to the record's log.
std::vector<Run> results_written(const RunRecord& record, Warnings& warnings) {
  std::vector<Run> results = read_result_files(written_by_command(record), warnings);
  for (Run& result : results) {
    if (result.source.ends_with(kOutputLog)) result.is_summary = true;
  }
  Warnings expected;
  merge_summaries(results, expected);
  return results;
}

/// One command wrote these, so where nothing else tells two apart, their distance is its noise.
std::vector<Run> mean_results(std::vector<Run> results) {
  for (Run& result : results) result.name = name_without_place(result);
  return merge_repeats(std::move(results));
}

/// Returns a log whose one step is the mean latency over all the loads in a record, if it has any.
std::optional<StepLog> latency_log(const RunRecord& record, const std::vector<Run>& written) {
  std::vector<double> latencies;
  for (const Run& result : mean_results(written)) {
    const std::optional<double> seconds = result.value(Metric::kTime);
    if (result.serves && seconds) latencies.push_back(*seconds * 1e9);
  }
  const std::optional<double> latency = mean(latencies);
  if (!latency) return std::nullopt;
  return StepLog{.name = record.path,
                 .format = kRequestLatency,
                 .ranks = {{0, {{.duration = to_nanos(*latency)}}}}};
}

/// Adds the other latencies that all the loads have, so that --metric finds them.
void add_means_over_loads(const std::vector<Run>& written, Run& run) {
  std::vector<Run> loads = mean_results(written);
  std::erase_if(loads, [](const Run& load) { return !load.serves || !load.value(Metric::kTime); });
  for (const auto& [metric, figure] : loads.front().figures) {
    if (metric == Metric::kTime || !is_time(metric)) continue;
    std::vector<double> values;
    for (const Run& load : loads) {
      if (const std::optional<double> value = load.value(metric)) values.push_back(*value);
    }
    if (values.size() == loads.size()) run.set(metric, mean(values));
  }
}

/// Reads one configuration's records in each of the ways that they can be timed. Every way makes a
/// Run of each repeat, and merges those.
class RecordReader {
 public:
  RecordReader(const Repeats& repeats, const RunOptions& options)
      : repeats_(std::make_shared<const Repeats>(repeats)),
        usable_(repeats_->usable()),
        options_(options) {}

  [[nodiscard]] Run failed_run() const {
    const RunRecord& record = repeats_->typical();
    Run run = labelled({.status = record.status, .reason = record.reason}, record);
    add_shared_facts(run);
    return run;
  }

  /// Reads their results, logs and traces, each once at most. Returns one Run; or, if there are
  /// several results and `splits` is true, one for each.
  [[nodiscard]] std::vector<Run> read_runs(bool splits, Warnings& warnings) {
    Warnings of_results;
    read_benchmark_results(of_results);
    // A result has no stages or ranks. They are looked for in the traces first, and then in logs.
    const bool asks_for_traces = selects() && has_traces(repeats_->typical());
    const bool asks_for_logs = options_.only_logs || (selects() && !asks_for_traces);
    if (asks_for_logs) read_logged_steps();
    std::vector<Run> results;
    if (!asks_for_traces && !logged_) {
      results = result_runs();
      std::ranges::move(of_results, std::back_inserter(warnings));
    }
    const bool is_split = splits && results.size() > 1;
    if (!asks_for_logs && !asks_for_traces && !is_split) read_logged_steps();
    if (results.empty() && !logged_) {
      read_traces();
    } else if (!options_.only_logs) {
      read_traces_beside_figures();
    }
    for (Run& result : results) add_shared_facts(result);
    if (is_split) return results;
    return {best_run(std::move(results))};
  }

  /// Reads no more than it must: no results, and traces only where there is no log.
  [[nodiscard]] StepStatistics read_steps() {
    read_logged_steps();
    if (logged_) return *logged_->steps;
    read_traces();
    if (traced_ && has_whole_steps(*traced_)) return *traced_->steps;
    return *wall_run().steps;
  }

 private:
  [[nodiscard]] bool selects() const {
    return options_.selection.stage || options_.selection.rank || options_.selection.kind;
  }

  void read_benchmark_results(Warnings& warnings) {
    std::vector<Run> all;
    for (const RunRecord* record : usable_) {
      const std::vector<Run>& written = written_[record] = results_written(*record, warnings);
      results_->counts.emplace_back(record->path, mean_results(written).size());
      all.insert(all.end(), written.begin(), written.end());
    }
    results_->means = mean_results(std::move(all));
  }

  [[nodiscard]] std::vector<Run> result_runs() const {
    std::vector<Run> results;
    std::size_t without = 0;
    for (const RunRecord* record : usable_) {
      const std::vector<Run>& written = written_.at(record);
      if (written.empty()) ++without;
      for (const Run& result : written) results.push_back(labelled(result, *record));
    }
    results = merge_repeats(std::move(results));
    for (Run& result : results) {
      note_left_out(without, result);
      if (repeats_->typical().was_paused()) {
        result.doubts.push_back(
            {"profiler", Severity::kWarning,
             "was paused for a trace, which its own figures include; run it with --no-trace"});
      }
    }
    return results;
  }

  /// Returns the best way to time the run, which holds all the ways as its alternatives.
  [[nodiscard]] Run best_run(std::vector<Run> results) const {
    std::vector<Run> ways;
    const auto add = [&](std::optional<Run> way) {
      if (way) add_shared_facts(ways.emplace_back(std::move(*way)));
    };
    const bool was_paused = repeats_->typical().was_paused();
    if (was_paused) add(logged_);
    if (results.size() == 1) ways.push_back(std::move(results[0]));
    if (!was_paused) add(logged_);
    // A trace without whole steps says less than the wall time does.
    const bool trace_comes_last = traced_ && !selects() && !has_whole_steps(*traced_);
    if (!trace_comes_last) add(traced_);
    if (!results.empty()) add(latency_run());
    // A stage or a rank is not meant to be the whole run.
    if (!selects() || ways.empty()) add(wall_run());
    if (trace_comes_last) add(traced_);
    Run best = ways.front();
    best.alternatives = std::move(ways);
    if (std::optional<Run> before_trace = before_trace_) {
      add_shared_facts(*before_trace);
      best.before_trace = std::make_shared<const Run>(std::move(*before_trace));
    }
    return best;
  }

  /// The steps after a trace count in all repeats, or in none.
  void read_logged_steps() {
    std::vector<Run> runs = logged_runs();
    if (runs.empty()) return;
    std::vector<Run> before_trace;
    before_trace.reserve(runs.size());
    for (const Run& run : runs) before_trace.push_back(run.before_trace ? *run.before_trace : run);
    const bool some_leave_out = std::ranges::any_of(
        runs, [](const Run& run) { return run.steps->log.leaves_out_after_trace; });
    if (std::ranges::any_of(runs, [](const Run& run) { return run.before_trace != nullptr; })) {
      before_trace_ = mean_of(std::move(before_trace));
    }
    logged_ = some_leave_out && before_trace_ ? *before_trace_ : mean_of(std::move(runs));
  }

  [[nodiscard]] std::vector<Run> logged_runs() const {
    std::vector<Run> runs;
    for (const RunRecord* record : usable_) {
      Warnings unused_logs;  // the record has these, unless the options find other logs
      if (std::optional<StepLog> log = logged_steps(*record, options_.logs, unused_logs)) {
        Run& run = runs.emplace_back(labelled(run_of(std::move(*log), options_), *record));
        if (run.before_trace) {
          run.before_trace = std::make_shared<const Run>(labelled(*run.before_trace, *record));
        }
      } else if (options_.logs.pattern || options_.logs.tag) {
        if (!unused_logs.empty()) throw Error(record->path + ": " + unused_logs[0].message);
        throw Error(record->path + ": its logs have no steps that match");
      }
    }
    return runs;
  }

  /// Throws if a trace cannot be read.
  void read_traces() {
    std::vector<Run> runs;
    std::vector<Job> jobs;
    for (const RunRecord* record : usable_) {
      if (!has_traces(*record)) continue;
      jobs.push_back(traced_job(*record, options_.traces, options_.selection));
      runs.push_back(labelled(run_of(jobs.back(), options_), *record));
    }
    if (runs.empty()) return;
    Job job = mean_of_repeats(std::move(jobs));
    job.name = repeats_->name;
    if (logged_ && !logged_->steps->counts_profiled_steps()) {
      job.unprofiled_step = logged_->steps->if_timed(logged_->steps->step);
    }
    add_new_warnings(job.profile.warnings, warnings_of_mean(runs.size()));
    job_ = std::make_shared<const Job>(std::move(job));
    // One repeat without whole steps makes their mean so too.
    const auto stepless = std::ranges::find_if_not(runs, has_whole_steps);
    traced_ = stepless == runs.end() ? mean_of(std::move(runs)) : *stepless;
  }

  [[nodiscard]] Run wall_run() const {
    std::vector<Run> runs;
    for (const RunRecord* record : usable_) {
      Run run = whole_run(wall_time_log(*record), Basis::kWall, "run");
      if (record->gpu.energy_j && record->wall) {
        run.set(Metric::kPower, *record->gpu.energy_j / (to_double(*record->wall) / 1e9));
      }
      runs.push_back(labelled(std::move(run), *record));
    }
    return mean_of(std::move(runs));
  }

  [[nodiscard]] std::optional<Run> latency_run() const {
    std::vector<Run> runs;
    for (const RunRecord* record : usable_) {
      std::optional<StepLog> log = latency_log(*record, written_.at(record));
      if (!log) return std::nullopt;
      Run run = whole_run(std::move(*log), Basis::kLatency, "request");
      add_means_over_loads(written_.at(record), run);
      runs.push_back(labelled(std::move(run), *record));
    }
    return mean_of(std::move(runs));
  }

  /// The log's one step is no step of the program's, so no option applies to it.
  static Run whole_run(StepLog log, Basis basis, const char* item) {
    Run run = run_of(std::move(log), {});
    run.basis = basis;
    run.item = item;
    return run;
  }

  /// Where results or logs give the figures, traces that cannot be read cost only the causes.
  void read_traces_beside_figures() {
    try {
      read_traces();
    } catch (const Error& error) {
      unread_trace_ = error.what();
    }
  }

  /// Gives one repeat's Run what its record knows.
  [[nodiscard]] Run labelled(Run run, const RunRecord& record) const {
    run.source = repeats_->name;
    // Not every label can be the name of a folder.
    if (run.name.empty() && record.point && !run.source.ends_with(record.point->label)) {
      run.name = record.point->label;
    }
    if (record.warmups > 0) run.warmed_up = true;
    if (!run.value(Metric::kPower) && run.basis != Basis::kWall) {
      run.set(Metric::kPower, record.gpu.busy_power_w);
    }
    if (!run.value(Metric::kMemory)) run.set(Metric::kMemory, record.gpu.peak_bytes);
    return run;
  }

  [[nodiscard]] Warnings warnings_of_mean(std::size_t counted) const {
    Warnings warnings;
    if (const std::size_t without = usable_.size() - counted; without > 0) {
      warnings.push_back({"steps-unread", repeats_->name + ": left out " +
                                              count_of(without, "run") + " that logged no steps"});
    }
    add_new_warnings(warnings, repeats_->warnings);
    return warnings;
  }

  static void note_left_out(std::size_t without, Run& run) {
    if (without == 0) return;
    run.doubts.push_back(
        {"steps", Severity::kWarning,
         "left out " + count_of(without, "run") + " that gave no figures, as the others did"});
  }

  /// The records are known to be repeats, whatever their steps say.
  [[nodiscard]] Run mean_of(std::vector<Run> runs) const {
    const std::size_t counted = runs.size();
    Run mean = mean_of_step_runs(std::move(runs), repeats_->name, warnings_of_mean(counted));
    note_left_out(usable_.size() - counted, mean);
    return mean;
  }

  /// Adds what holds however the run is timed.
  void add_shared_facts(Run& run) const {
    run.records = repeats_;
    run.recorded_results = results_;
    run.job = job_;
    // A log's header may hold a default, so the command and the trace come before it.
    Facts of_log;
    if (run.basis == Basis::kLog) of_log.insert(run.facts.extract("precision"));
    if (job_) add_trace_facts(*job_, run.facts);
    add_record_facts(repeats_->typical(), run);
    run.facts.merge(of_log);
    if (!repeats_->code_in_sweep.empty()) {
      run.facts["code"] = {FactRole::kWorkload, repeats_->code_in_sweep};
    }
    std::ranges::move(record_doubts(*repeats_), std::back_inserter(run.doubts));
    if (!unread_trace_.empty()) {
      run.doubts.push_back(
          {kUnreadTrace, Severity::kWarning, "has a trace that cannot be read: " + unread_trace_});
    }
  }

  std::shared_ptr<const Repeats> repeats_;
  std::vector<const RunRecord*> usable_;
  const RunOptions& options_;
  std::map<const RunRecord*, std::vector<Run>> written_;  // each repeat's results
  std::shared_ptr<RecordedResults> results_ = std::make_shared<RecordedResults>();
  std::optional<Run> logged_;
  std::optional<Run> before_trace_;
  std::optional<Run> traced_;
  std::shared_ptr<const Job> job_;
  std::string unread_trace_;
};

}  // namespace

std::vector<Run> runs_of(const Repeats& repeats, const RunOptions& options, Warnings& warnings) {
  for (const RunRecord* record : repeats.usable()) {
    for (const auto& [code, message] : record->warnings) {
      if (code == "gpu-shared") continue;  // which is among its doubts
      const bool is_of_machine = code == "gpus-unknown";
      add_new_warnings(warnings, {{code, is_of_machine ? message : repeats.name + ": " + message}});
    }
  }
  RecordReader reader(repeats, options);
  if (repeats.passed().empty()) return {reader.failed_run()};
  return reader.read_runs(/*splits=*/true, warnings);
}

Run one_run_of(const Repeats& repeats, const RunOptions& options) {
  if (repeats.passed().empty()) {
    throw Error(repeats.name +
                ": did not pass, so it has no time to compare: " + repeats.typical().outcome());
  }
  Warnings unread;
  return RecordReader(repeats, options).read_runs(/*splits=*/false, unread).front();
}

StepStatistics statistics_of(const Repeats& repeats, const RunOptions& options) {
  return RecordReader(repeats, options).read_steps();
}

}  // namespace laptime
