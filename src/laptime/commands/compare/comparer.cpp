#include "laptime/commands/compare/comparer.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/bench/report.h"
#include "laptime/commands/compare/pace_compare_report.h"
#include "laptime/commands/compare/ranking_report.h"
#include "laptime/commands/compare/report.h"
#include "laptime/compare/names.h"
#include "laptime/compare/wall_check.h"
#include "laptime/ingest/from_runs.h"
#include "laptime/ingest/logs.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"

namespace laptime::cli {
namespace {

char parse_decimal_mark(const std::string& word) {
  const std::string name = lower_case(word);
  if (name == "point" || name == ".") return '.';
  if (name == "comma" || name == ",") return ',';
  throw Error("'" + word + "' is not one of point, comma");
}

/// Any other JSON in a pipe is taken for a trace, since it cannot be read twice.
bool is_piped_result(const Listing& inputs) {
  if (inputs.files.size() != 1 || !inputs.files[0].opened) return false;
  const std::unique_ptr<PeekedSource>& pipe = *inputs.files[0].opened;
  return pipe && is_result_file(pipe->head());
}

void add_all(std::vector<Run>& results, std::vector<Run> more) {
  std::ranges::move(more, std::back_inserter(results));
}

/// A configuration whose result is the time of its steps.
struct SteppedRecords {
  Repeats repeats;
  StepStatistics steps;
  std::size_t result = 0;  ///< Its place among all the results.
};

}  // namespace

RankingOptions with_plan(RankingOptions options, const SweepFile& plan) {
  options.allow.insert(options.allow.end(), plan.allow.begin(), plan.allow.end());
  for (const std::string& price : plan.prices) {
    options.prices.insert(options.prices.begin(), parse_price(price));
  }
  if (!options.baseline) options.baseline = plan.baseline;
  if (!options.metric && plan.metric) options.metric = parse_metric(*plan.metric);
  return options;
}

struct Comparer::Loaded {
  RankingOptions options;
  std::vector<Run> results;
  std::vector<Job> jobs;                  // the results that are traces
  std::vector<StepStatistics> all_stats;  // those that are traces or logs
  std::vector<SteppedRecords> stepped;
  Warnings warnings;
};

void Comparer::declare_ranking(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--baseline", "RUN", "Compare with this run, in place of the first",
        [this](auto& name) { ranking_.baseline = name; }},
       {"--allow", "FIELD", "Give a ratio though this differs, since that is the point",
        [this](auto& list) {
          for (const std::string_view word : split(list, ',')) {
            ranking_.allow.emplace_back(trim(word));
          }
        }},
       {"--set", "LABEL.FIELD=VALUE",
        "Supply what a file lacks, as in h100.devices=8 or mi300x.replicas=2",
        [this](auto& text) { ranking_.supplied.push_back(parse_supplied(text)); }},
       {"--price", "DEVICE=DOLLARS", "The price of one device for an hour, as in h100=2.50",
        [this](auto& text) { ranking_.prices.push_back(parse_price(text)); }},
       {"--metric",
        "NAME",
        "Rank by this figure, as in time or p99_ttft",
        [this](auto& name) { ranking_.metric = parse_metric(name); },
        false,
        {kNames<Metric>.begin(), kNames<Metric>.begin() + static_cast<int>(Metric::kMemory)}}});
  declare_verdict(options, verdict_);
}

void Comparer::declare(std::vector<Option>& options) {
  declare_ranking(options);
  options.push_back({"--decimal",
                     "MARK",
                     "point or comma, for a table whose numbers could have either",
                     [this](auto& word) { tables_.decimal_mark = parse_decimal_mark(word); },
                     false,
                     {"point", "comma"}});
  runs.declare(options);
}

bool Comparer::load_records(const Listing& inputs, Loaded& loaded) const {
  const std::vector<Repeats> all = find_records(inputs, loaded.warnings);
  std::size_t count = 0;
  for (const Repeats& repeats : all) {
    count += repeats.records.size();
    std::vector<StepStatistics> all_stats;
    const auto steps_of = [&](const RunRecord& record) {
      std::optional<StepStatistics> stats = runs.steps_of(record);
      if (stats) all_stats.push_back(*stats);
      return stats;
    };
    std::vector<Run> results = results_of(repeats, steps_of, loaded.warnings);
    if (!all_stats.empty() && results.size() == 1) {
      loaded.stepped.push_back(
          {repeats, mean_of_repeats(std::move(all_stats)), loaded.results.size()});
    }
    add_all(loaded.results, std::move(results));
  }
  const std::optional<SweepFile> plan = read_sweep_file(inputs.root);
  if (!plan) return !all.empty();
  if (all.empty()) throw Error(inputs.root + ": no run of this sweep has finished");
  if (count < plan->runs) {
    loaded.warnings.push_back({"unfinished-sweep", inputs.root + ": has " + std::to_string(count) +
                                                       " of its " + count_of(plan->runs, "run")});
  }
  loaded.options = with_plan(std::move(loaded.options), *plan);
  return true;
}

void Comparer::load(const std::string& path, Loaded& loaded) const {
  Listing inputs = list_path(path);
  if (load_records(inputs, loaded)) return;
  const std::size_t before = loaded.results.size();
  const Traced traced = holds_traces(inputs);
  const bool may_be_results =
      (traced != Traced::kYes || is_piped_result(inputs)) && !runs.wants_logs();
  if (may_be_results) {
    add_all(loaded.results, load_result_files(inputs, loaded.warnings, tables_));
    // A pipe can be read only once. Otherwise a table among logs is merely one of their
    // by-products.
    if (loaded.results.size() > before || (inputs.files.size() == 1 && inputs.files[0].opened)) {
      add_all(loaded.results, load_tables(inputs, tables_, loaded.warnings));
    }
    if (loaded.results.size() > before) return;
  }
  std::vector<LoadedRun> found;
  try {
    found = runs.load_all(inputs, path);
  } catch (const Error& error) {
    if (may_be_results) add_all(loaded.results, load_tables(inputs, tables_, loaded.warnings));
    if (loaded.results.size() == before && contains(error.what(), "is not a trace")) {
      throw Error(std::string(error.what()) +
                  "; nor is it a benchmark's result that laptime knows. Give figures of your own "
                  "as a table, such as a CSV with the header 'Config,Tokens/s'");
    }
    if (loaded.results.size() == before) throw;
  }
  for (LoadedRun& run : found) {
    const StepStatistics& stats = loaded.all_stats.emplace_back(runs.pace_of(run));
    Job* job = std::get_if<Job>(&run);
    loaded.results.push_back(result_of(stats, job, verdict_.whole));
    add_new(loaded.warnings, stats.log.warnings);
    if (job != nullptr) loaded.jobs.push_back(std::move(*job));
  }
}

/// Where weak evidence of steps would hide that one record ran longer, all go by their wall times.
void Comparer::check_wall_times(Loaded& loaded) const {
  if (runs.input.selection().stage || runs.input.selection().rank) return;
  const std::vector<SteppedRecords>& all = loaded.stepped;
  std::vector<StepStatistics> walls;
  walls.reserve(all.size());
  for (const SteppedRecords& one : all) walls.push_back(runs.pace_of(one.repeats, true));
  std::string reason;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::size_t j = 0; j < all.size() && reason.empty(); ++j) {
      const StepsAndWall a{all[i].steps, walls[i]};
      const StepsAndWall b{all[j].steps, walls[j]};
      if (hides_slower_run(a, b, verdict_.threshold)) reason = hidden_slowdown_text(a, b);
    }
  }
  if (reason.empty()) return;
  const auto no_steps = [](const RunRecord&) { return std::optional<StepStatistics>(); };
  for (const SteppedRecords& one : all) {
    loaded.results[one.result] = results_of(one.repeats, no_steps, loaded.warnings).at(0);
  }
  loaded.warnings.push_back({"wall-differs", reason + ", so whole runs are compared"});
}

Report Comparer::report_on_runs(Loaded loaded) const {
  const bool traced = loaded.jobs.size() == loaded.results.size();
  if (loaded.results.size() == 1) {
    throw Error(loaded.results[0].source +
                ": is one run, and compare needs two or more; see `laptime " +
                (traced ? "analyze`" : "steps`"));
  }
  std::vector<std::string> paths;
  for (const Run& result : loaded.results) paths.push_back(result.source);
  const std::vector<std::string> names = name_runs(paths, {}).names;
  for (std::size_t i = 0; i < names.size(); ++i) loaded.results[i].name = names[i];
  Ranking ranking = rank_results(std::move(loaded.results), loaded.options);
  add_new(ranking.warnings, loaded.warnings);
  const auto chosen =
      loaded.options.baseline ? std::optional(names[ranking.baseline]) : std::nullopt;
  const ViewOptions view = runs.output.view();
  return ranking_report(
      ranking,
      traced ? compare_report(compare_jobs(loaded.jobs, chosen, verdict_), view)
             : compare_report(compare_paces(loaded.all_stats, chosen, verdict_), view),
      view);
}

Report Comparer::report_on_benches(const Loaded& loaded) const {
  std::vector<bench::Machine> machines;
  for (const Run& result : loaded.results) {
    if (machines.empty() || machines.back().run != result.bench) {
      machines.emplace_back(result.source, result.bench);
    }
  }
  Report report = dashboard_report(
      bench::make_dashboard(std::move(machines), loaded.options.baseline), runs.output.view());
  report.warnings = loaded.warnings;
  if (ranking_.metric || !ranking_.prices.empty() || !ranking_.supplied.empty() ||
      !ranking_.allow.empty()) {
    report.warnings.push_back(
        {"unused-option",
         "--metric, --price, --set and --allow do not apply to the results of laptime bench"});
  }
  return report;
}

Report Comparer::report(const std::vector<std::string>& paths) const {
  runs.output.check(paths);
  Loaded loaded{ranking_};
  loaded.options.threshold = verdict_.threshold;
  for (const std::string& path : paths) load(path, loaded);
  check_wall_times(loaded);
  merge_summaries(loaded.results, loaded.warnings);
  if (loaded.all_stats.size() == loaded.results.size()) return report_on_runs(std::move(loaded));
  if (std::ranges::all_of(loaded.results,
                          [](const Run& result) { return result.bench != nullptr; })) {
    return report_on_benches(loaded);
  }
  Ranking ranking = rank_results(std::move(loaded.results), loaded.options);
  add_new(ranking.warnings, loaded.warnings);
  return ranking_report(ranking, runs.output.view());
}

}  // namespace laptime::cli
