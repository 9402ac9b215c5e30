#include "laptime/compare/found_steps.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/analysis/verdict/kind_verdict.h"
#include "laptime/base/units.h"
#include "laptime/compare/work.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

// The trace of a graph's capture leaves CUPTI attached, which adds up to this to each of its
// kernels.
constexpr Nanos kMaxCostOfGraphKernel = 500ns;
// What the profiler costs after a trace, and a whole other loop, vary by this factor in equal runs.
constexpr double kUsualVariation = 1.1;
// Something that comes once in more steps than this is periodic work, and no part of a cycle.
constexpr double kMaxStepsInCycle = 8;
// Cycles of whole steps differ by at least this factor.
constexpr double kMinChangeOfCycle = 1.1;

/// The hook may have taken an optimizer's steps in one run and a model's calls in the other, or
/// another of the program's loops. Those are the same only if their traces show the same work.
std::optional<BlindSpot> other_steps(const Run& a, const Run& b) {
  const StepLog& of_a = a.steps->log;
  const StepLog& of_b = b.steps->log;
  const bool have_other_loops = of_a.other_loops > 0ns && of_b.other_loops > 0ns;
  if (of_a.steps_by == of_b.steps_by && (of_a.steps_are == of_b.steps_are || !have_other_loops)) {
    return std::nullopt;
  }
  const Run* traced_a = a.timed_by(Basis::kTrace);
  const Run* traced_b = b.timed_by(Basis::kTrace);
  if (traced_a != nullptr && traced_b != nullptr &&
      measured_work_ratio(*traced_a, *traced_b) == 1) {
    return std::nullopt;
  }
  return BlindSpot{
      fmt::format("the steps of {} are {}, and those of {} are {}, which may not be the same work",
                  a.name, of_a.steps_are, b.name, of_b.steps_are)};
}

/// With three updates of a critic for each of a generator, in place of one, a step is another part
/// of the cycle.
std::optional<BlindSpot> other_cycle(const Run& a, const Run& b) {
  for (const auto& [name, in_a] : a.steps->log.steps_for_each) {
    const auto found = b.steps->log.steps_for_each.find(name);
    if (found == b.steps->log.steps_for_each.end()) continue;
    const auto [fewer, more] = std::minmax(in_a, found->second);
    if (fewer > kMaxStepsInCycle || more < kMinChangeOfCycle * fewer) continue;
    return BlindSpot{fmt::format(
        "{} has {} for each of the other {}, and {} has {}, so a step is another part of the loop",
        a.name, count_of(std::round(in_a), "step"), name, b.name,
        format_number(std::round(found->second)))};
  }
  return std::nullopt;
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
BlindSpot profiler_in_graphs(const Run& a, const Run& b) {
  const Nanos more = cost_in_graphs(b) - cost_in_graphs(a);
  return {fmt::format("tracing its graphs' capture may have added {} more to a step of {}; record "
                      "both with LAPTIME_ENABLE_PROFILER=false",
                      format_time(abs(more)), more > 0ns ? b.name : a.name),
          -more};
}

BlindSpot slowing_after_trace(const Run& a, const Run& b) {
  const StepLog& of_b = b.steps->log;
  const double factor = of_b.after_trace_factor / std::max(a.steps->log.after_trace_factor, 1.0);
  const bool has_slowed = of_b.leaves_out_after_trace && factor > kUsualVariation;
  return {fmt::format("after its trace, {} slowed down by {} more than {} did", b.name,
                      format_percent(factor - 1), a.name),
          has_slowed ? fraction_of(b.steps->step, factor - 1) : 0ns};
}

BlindSpot other_loops(const Run& a, const Run& b) {
  const Nanos in_a = a.steps->log.other_loops;
  const Nanos in_b = b.steps->log.other_loops;
  const bool have_grown = in_b > fraction_of(in_a, kUsualVariation);
  return {fmt::format("the program's other loops took {} in {}, and {} in {}", format_time(in_a),
                      a.name, format_time(in_b), b.name),
          have_grown ? fraction_of(in_b - in_a, 1 / b.steps->coverage.steps()) : 0ns};
}

void make_unsure(const std::string& reason, Comparison& comparison) {
  comparison.verdict = Verdict::kUnsure;
  comparison.doubts.push_back({"steps", Severity::kWarning, reason});
}

}  // namespace

void weigh_found_steps(const Run& a, const Run& b, const VerdictOptions& options,
                       Comparison& comparison) {
  if (!a.steps->log.is_of_hook() || !b.steps->log.is_of_hook()) return;
  for (const std::optional<BlindSpot>& spot : {other_steps(a, b), other_cycle(a, b)}) {
    if (!spot) continue;
    comparison.is_sound = false;
    comparison.blind_spots.push_back(*spot);
    make_unsure(spot->reason, comparison);
    return;
  }
  const Judgement& logged = comparison.of_steps.value();
  if (is_change(comparison.verdict) && may_be_pace_of_host(a, b, logged, options)) {
    make_unsure(
        "both run the same kernels in the same time, and a host's pace differs this much between "
        "processes; record both with --repeats 3",
        comparison);
  }
  const auto verdict_on = [&](Nanos change) {
    return decide({.size = to_double(change),
                   .threshold = options.threshold * to_double(std::min(logged.a, logged.b))});
  };
  for (const BlindSpot& spot :
       {profiler_in_graphs(a, b), slowing_after_trace(a, b), other_loops(a, b)}) {
    if (spot.time == 0ns) continue;
    comparison.blind_spots.push_back(spot);
    if (verdict_on(logged.delta() + spot.time.value()) != verdict_on(logged.delta())) {
      make_unsure(spot.reason, comparison);
    }
  }
}

}  // namespace laptime
