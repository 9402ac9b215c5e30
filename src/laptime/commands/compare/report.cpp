#include "laptime/commands/compare/report.h"

#include "laptime/base/error.h"
#include "laptime/commands/bench/report.h"
#include "laptime/commands/compare/log_details.h"
#include "laptime/commands/compare/ranking_report.h"
#include "laptime/commands/compare/trace_details.h"
#include "laptime/compare/dashboard.h"

namespace laptime {
namespace {

Report report_on_benches(const RunSet& set, const CompareOptions& options,
                         const ViewOptions& view) {
  Report report = dashboard_report(bench::make_dashboard(set.runs, options), view);
  report.warnings = set.warnings;
  if (options.metric || !options.prices.empty() || !options.supplied.empty() ||
      !options.allow.empty()) {
    report.warnings.push_back(
        {"unused-option",
         "--metric, --price, --set and --allow do not apply to the results of laptime bench"});
  }
  return report;
}

}  // namespace

Report compare_report(RunSet set, const CompareOptions& options, const ViewOptions& view) {
  if (std::ranges::all_of(set.runs, [](const Run& run) { return run.bench != nullptr; })) {
    return report_on_benches(set, options, view);
  }
  const bool have_details = std::ranges::all_of(set.runs, &Run::is_trace_or_log);
  const bool are_traces =
      std::ranges::all_of(set.runs, [](const Run& run) { return run.job != nullptr; });
  if (have_details && set.runs.size() == 1) {
    throw Error(set.runs[0].source + ": is one run, and compare needs two or more; see `laptime " +
                (are_traces ? "analyze`" : "steps`"));
  }
  CompareOptions with_plans = options;
  for (const SweepFile& sweep : set.sweeps) with_plans = with_plan(std::move(with_plans), sweep);
  Ranking ranking = rank_runs(std::move(set.runs), with_plans);
  add_new_warnings(ranking.warnings, set.warnings);
  if (!have_details) return ranking_report(ranking, view);
  if (are_traces) return ranking_report(ranking, trace_details(ranking, view), view);
  return ranking_report(ranking, log_details(ranking, view), view);
}

}  // namespace laptime
