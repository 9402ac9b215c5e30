#include "laptime/compare/explanation.h"

#include "laptime/compare/work.h"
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

}  // namespace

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
