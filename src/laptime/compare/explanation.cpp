#include "laptime/compare/explanation.h"

#include "laptime/compare/counterparts.h"
#include "laptime/compare/work.h"
#include "laptime/explain/request_ledger.h"
#include "laptime/model/record/repeats.h"

namespace laptime {
namespace {

Conditions conditions_of(const Run& run) {
  Conditions conditions{run.facts, run.knows_settings};
  if (run.records) conditions.gpu = run.records->typical().gpu;
  return conditions;
}

DiffOptions options_for(const Run& a, const Run& b, const VerdictOptions& options) {
  return {options, {a.name, b.name}, {conditions_of(a), conditions_of(b)}};
}

/// Returns none unless the two have the same levels of load.
std::vector<LoadPair> load_pairs(const Run& a, const Run& b) {
  if (a.basis != Basis::kLatency || b.basis != Basis::kLatency) return {{&a, &b}};
  const std::vector<Run>& of_a = a.recorded_results->means;
  const std::vector<Run>& of_b = b.recorded_results->means;
  std::vector<LoadPair> pairs;
  for (const Counterparts& pair : find_counterparts(of_a, of_b)) {
    if (pair.b != nullptr) pairs.push_back({pair.a, pair.b, pair.place});
  }
  if (pairs.size() != of_a.size() || pairs.size() != of_b.size()) return {};
  return pairs;
}

}  // namespace

std::optional<LoadDiff> explain_by_requests(const Run& a, const Run& b,
                                            const Comparison& comparison) {
  const std::vector<LoadPair> pairs = load_pairs(a, b);
  const auto has_ledgers = [](const LoadPair& pair) {
    return has_request_ledger(*pair.a) && has_request_ledger(*pair.b);
  };
  if (pairs.empty() || !std::ranges::all_of(pairs, has_ledgers)) return std::nullopt;
  const auto latency = [](const Run& run) {
    return to_nanos(run.value(Metric::kTime).value() * 1e9);
  };
  return diff_loads(pairs, {latency(a), latency(b)}, comparison.verdict, {a.name, b.name});
}

std::optional<Diff> explain_by_traces(const Run& a, const Run& b, const Comparison& comparison,
                                      const VerdictOptions& options) {
  if (!a.job || !b.job) return std::nullopt;
  // A whole capture, or the time for some tokens, is not what a logged step can be divided into.
  const bool are_logged = a.basis == Basis::kLog && b.basis == Basis::kLog;
  const bool have_steps = options.whole || (a.job->has_steps() && b.job->has_steps());
  if (are_logged && !(have_steps && a.steps->timed)) return std::nullopt;
  Diff traced = diff(*a.job, *b.job, options_for(a, b, options), comparison.of_steps);
  if (comparison.of_steps && are_logged) {
    add_new_warnings(traced.warnings, a.steps->log.warnings);
    add_new_warnings(traced.warnings, b.steps->log.warnings);
  }
  return traced;
}

std::optional<LogDiff> explain_by_logs(const Run& a, const Run& b, const Comparison& comparison,
                                       const VerdictOptions& options) {
  if (!comparison.of_steps) return std::nullopt;
  return diff(*a.steps, *b.steps, *comparison.of_steps, device_work_ratio(a, b).value_or(1),
              options_for(a, b, options));
}

}  // namespace laptime
