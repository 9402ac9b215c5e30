#include "laptime/compare/found_steps.h"

#include <fmt/format.h>

#include "laptime/analysis/verdict/kind_verdict.h"
#include "laptime/base/units.h"
#include "laptime/compare/work.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

// The trace of a graph's capture leaves CUPTI attached, which adds up to this to each of its
// kernels.
constexpr Nanos kMaxCostOfGraphKernel = 500ns;

/// An optimizer's step in one run, and a model's call in the other, are the same step only if their
/// traces show the same work.
bool have_same_steps(const Run& a, const Run& b) {
  if (a.steps->log.steps_by == b.steps->log.steps_by) return true;
  const Run* traced_a = a.timed_by(Basis::kTrace);
  const Run* traced_b = b.timed_by(Basis::kTrace);
  return traced_a != nullptr && traced_b != nullptr &&
         measured_work_ratio(*traced_a, *traced_b) == 1;
}

/// A host keeps one pace in one process, and another in the next. Steps within one do not show it.
bool may_be_pace_of_host(const Run& a, const Run& b, const Judgement& logged,
                         const VerdictOptions& options) {
  if (!a.job || !b.job || logged.is_between_processes()) return false;
  const Nanos change = abs(logged.delta());
  // A pace moves the usual step. Rare slow steps do not.
  const bool moves_usual_step = 2 * abs(b.steps->median - a.steps->median) >= change;
  return moves_usual_step && change <= fraction_of(std::min(logged.a, logged.b), kMaxNoiseOfHost) &&
         judge(*a.job, *b.job, options).is_speed_of_host;
}

Nanos cost_in_graphs(const Run& run) {
  if (!run.job || mean_over_ranks(*run.job, &RankProfile::graph_launches) == 0) return 0ns;
  double kernels = 0;
  for (const Line& line : run.job->ledger.lines) {
    if (line.key.category != Category::kIdle) kernels += line.calls;
  }
  const double outside = mean_over_ranks(*run.job, &RankProfile::launches) -
                         mean_over_ranks(*run.job, &RankProfile::graph_launches);
  return fraction_of(kMaxCostOfGraphKernel, std::max(kernels - outside, 0.0));
}

/// Where the graphs of two runs have as many kernels, that cost cancels out.
void weigh_cost_in_graphs(const Run& a, const Run& b, const VerdictOptions& options,
                          Comparison& comparison) {
  const Judgement& logged = comparison.of_steps.value();
  const Nanos more = cost_in_graphs(b) - cost_in_graphs(a);
  comparison.may_hide = std::max(-more, 0ns);
  const auto verdict_on = [&](Nanos change) {
    return decide({.size = to_double(change),
                   .threshold = options.threshold * to_double(std::min(logged.a, logged.b))});
  };
  if (verdict_on(logged.delta() - more) == verdict_on(logged.delta())) return;
  comparison.verdict = Verdict::kUnsure;
  comparison.doubts.push_back(
      {"graphs", Severity::kWarning,
       fmt::format("tracing its graphs' capture may have added {} more to a step of {}; record "
                   "both with LAPTIME_ENABLE_PROFILER=false",
                   format_time(abs(more)), more > 0ns ? b.name : a.name)});
}

}  // namespace

void weigh_found_steps(const Run& a, const Run& b, const VerdictOptions& options,
                       Comparison& comparison) {
  if (!a.steps->log.is_of_hook() || !b.steps->log.is_of_hook()) return;
  if (!have_same_steps(a, b)) {
    comparison.verdict = Verdict::kUnsure;
    comparison.is_sound = false;
    comparison.has_other_steps = true;
  } else if (is_change(comparison.verdict) &&
             may_be_pace_of_host(a, b, comparison.of_steps.value(), options)) {
    comparison.verdict = Verdict::kUnsure;
    comparison.doubts.push_back(
        {"host", Severity::kWarning,
         "both run the same kernels in the same time, and a host's pace differs this much between "
         "processes; record both with --repeats 3"});
  } else {
    weigh_cost_in_graphs(a, b, options, comparison);
  }
}

}  // namespace laptime
