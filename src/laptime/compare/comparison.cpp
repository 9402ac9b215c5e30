#include "laptime/compare/comparison.h"

#include <fmt/format.h>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/compare/advantages.h"
#include "laptime/compare/basis.h"
#include "laptime/compare/counterparts.h"
#include "laptime/compare/found_steps.h"
#include "laptime/compare/load_verdict.h"
#include "laptime/model/bench/rows.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

// The profiler's own cost moves a ratio by about this factor.
constexpr double kMaxTraceDisagreement = 1.1;
// An interval's half-width, as a logarithm, is cut to this so that its ends stay finite.
constexpr double kMaxLogMargin = 30;

Timing timing_of(const Run& run) {
  CHECK(run.steps != nullptr);
  Timing timing = run.basis == Basis::kTrace ? timing_of(*run.job) : timing_of(*run.steps);
  if (run.has_learned_noise && run.value(Metric::kTime)) {
    const Figure& time = run.figures.at(Metric::kTime);
    timing.learned_noise = {.error = time.error.value_or(0) * 1e9, .count = time.count};
    timing.repeats = run.runs;
  }
  return timing;
}

bool are_compared_by_steps(const Run& a, const Run& b, std::optional<Metric> metric) {
  if (!a.steps || !b.steps || a.steps->timed != b.steps->timed) return false;
  if ((a.basis == Basis::kWall) != (b.basis == Basis::kWall)) return false;
  return !metric || metric == a.headline;
}

/// Ranks of `laptime bench` that share a device show exactness, and not speed.
bool shares_device(const Run& run) {
  return run.bench_row != nullptr && run.bench_row->shares_device;
}

bool have_comparable_figures(const Run& a, const Run& b, Metric metric,
                             const CompareOptions& options) {
  if (!(a.value(metric) > 0 && b.value(metric) > 0) || shares_device(a) || shares_device(b)) {
    return false;
  }
  // A table does not say what its times are of.
  return a.item == b.item || a.format == "table" || b.format == "table" ||
         options.allows("timed", FactRole::kWorkload);
}

/// A rate becomes the time for one unit.
Figure as_time(const Run& run, Metric metric) {
  Figure figure = run.figures.at(metric);
  if (is_time(metric)) return figure;
  if (figure.error) *figure.error /= figure.value * figure.value;
  figure.value = 1 / figure.value;
  return figure;
}

Comparison compare_figures(const Run& a, const Run& b, Metric metric,
                           const VerdictOptions& options) {
  const Verdict verdict = judge(as_time(a, metric), as_time(b, metric), options);
  double cost_a = a.figures.at(metric).value;
  double cost_b = b.figures.at(metric).value;
  // The time for one amount of work goes as the other run's rate.
  if (!is_time(metric)) std::swap(cost_a, cost_b);
  return {.metric = metric,
          .verdict = verdict,
          .is_noisy = verdict == Verdict::kUnsure,
          .ratio = cost_b / cost_a,
          .speedup = cost_a / cost_b};
}

void note_left_out_steps(const Run& a, const Run& b, const JudgedSteps& steps,
                         Comparison& comparison) {
  if (const std::optional<Nanos> change = steps.judgement.with_left_out) {
    comparison.doubts.push_back(
        {"warmup", Severity::kWarning,
         fmt::format(
             "only {} has slow steps that are left out; with them, the change is {} per step",
             *change > 0ns ? b.name : a.name, format_change(*change))});
  }
  const auto note_whole_run = [&](const Run& run, const Timing& timing, const Run& other) {
    comparison.doubts.push_back(
        {"warmup", Severity::kWarning,
         fmt::format("the mean of {} is over a whole run of {}, so warm-up weighs more in it than "
                     "in that of {}",
                     run.name, count_of(timing.coverage.counted, "step"), other.name)});
  };
  if (has_more_warmup(steps.a, steps.b)) {
    note_whole_run(a, steps.a, b);
  } else if (has_more_warmup(steps.b, steps.a)) {
    note_whole_run(b, steps.b, a);
  }
}

/// A log has all the steps, and a trace only a few, so the logs decide. But a log may be blind to a
/// change, as when its steps do not wait for the device. A change that only the traces show, or
/// that they show the other way, therefore makes the verdict unsure. The hook's log is never blind.
void weigh_traces(const Run& a, const Run& b, const VerdictOptions& options,
                  Comparison& comparison) {
  if (a.basis != Basis::kLog || b.basis != Basis::kLog || !a.job || !b.job) return;
  if (a.steps->log.is_of_hook() && b.steps->log.is_of_hook()) return;
  const Judgement traced = judge(*a.job, *b.job, options);
  const std::optional<double> by_trace = traced.ratio();
  const std::optional<double> by_log = comparison.ratio;
  if (!traced.is_of_steps() || !by_trace || !by_log) return;
  if (std::max(*by_trace, *by_log) <= kMaxTraceDisagreement * std::min(*by_trace, *by_log)) return;
  comparison.doubts.push_back(
      {"trace", Severity::kWarning,
       fmt::format("trace and log disagree: a step of {} takes {:.2f}x as long as one of {} in "
                   "their traces, and {:.2f}x in their logs",
                   b.name, *by_trace, a.name, *by_log)});
  if (is_change(traced.verdict) && traced.verdict != comparison.verdict) {
    comparison.verdict = Verdict::kUnsure;
  }
}

Comparison compare_steps(const Run& a, const Run& b, const VerdictOptions& options) {
  const JudgedSteps steps(a, b, options);
  Comparison comparison{
      .metric = a.headline.value_or(Metric::kTime),
      .verdict = steps.judgement.verdict,
      .is_noisy = steps.judgement.is_noisy && !steps.judgement.is_noise_of_host,
      .ratio = steps.judgement.ratio(),
      .speedup = share(steps.judgement.a, steps.judgement.b),
      .is_sound = steps.judgement.is_of_steps() && !steps.judgement.lacks_like_steps,
      .of_steps = steps.judgement};
  weigh_traces(a, b, options, comparison);
  weigh_found_steps(a, b, options, comparison);
  note_left_out_steps(a, b, steps, comparison);
  return comparison;
}

/// Runs that are compared by a figure may have steps too. What makes the verdict on those unsure
/// does so here, and so does a change in them that a benchmark's result does not show.
void weigh_steps(const Run& a, const Run& b, const VerdictOptions& options,
                 Comparison& comparison) {
  const Run* steps_a = timed_by_steps(a);
  const Run* steps_b = timed_by_steps(b);
  if (steps_a == nullptr || steps_b == nullptr || !are_compared_by_steps(*steps_a, *steps_b, {})) {
    return;
  }
  const Comparison by_steps = compare_steps(*steps_a, *steps_b, options);
  if (a.basis != Basis::kResult) {
    comparison.doubts = by_steps.doubts;
    if (by_steps.verdict == Verdict::kUnsure && !by_steps.is_noisy) {
      comparison.verdict = Verdict::kUnsure;
    }
  } else if (is_change(by_steps.verdict) && by_steps.verdict != comparison.verdict) {
    comparison.doubts.push_back(
        {"steps", Severity::kWarning,
         fmt::format("results and steps disagree: a step of {} takes {:.2f}x as long as one of {}",
                     b.name, by_steps.ratio.value_or(0), a.name)});
    comparison.verdict = Verdict::kUnsure;
  }
}

/// Two means of latency over several loads compare only if the loads are the same.
void weigh_different_loads(const Run& a, const Run& b, Comparison& comparison) {
  if (a.basis != Basis::kLatency || b.basis != Basis::kLatency) return;
  const std::vector<Run>& of_a = a.recorded_results->means;
  const std::vector<Run>& of_b = b.recorded_results->means;
  const std::vector<Counterparts> pairs = find_counterparts(of_a, of_b);
  if (of_a.size() == of_b.size() && std::ranges::count(pairs, nullptr, &Counterparts::b) == 0) {
    return;
  }
  comparison.doubts.push_back(
      {"load", Severity::kWarning, "their latencies are means over different loads"});
  comparison.verdict = Verdict::kUnsure;
}

/// The interval is Welch's, for the difference of two logarithms. The verdict is on the difference
/// itself, and where the two disagree at the edge, the interval gives way.
void add_ratio_interval(const Run& a, const Run& b, Comparison& comparison) {
  if (const std::optional<Judgement>& steps = comparison.of_steps; steps && steps->kinds) {
    if (!steps->interval || steps->a <= 0ns || steps->a + steps->interval->start <= 0ns) return;
    comparison.interval = {1 + share(steps->interval->start, steps->a).value(),
                           1 + share(steps->interval->end, steps->a).value()};
    return;
  }
  if (!comparison.ratio || !a.value(comparison.metric) || !b.value(comparison.metric)) return;
  const Figure& in_a = a.figures.at(comparison.metric);
  const Figure& in_b = b.figures.at(comparison.metric);
  if (!in_a.error || !in_b.error) return;
  const double margin =
      welch_margin(*in_a.error / in_a.value, in_a.count, *in_b.error / in_b.value, in_b.count);
  const double factor = std::exp(std::min(margin, kMaxLogMargin));
  RatioInterval interval{*comparison.ratio / factor, *comparison.ratio * factor};
  if (comparison.is_noisy) interval = {std::min(interval.low, 1.0), std::max(interval.high, 1.0)};
  if (comparison.verdict == Verdict::kSlower) interval.low = std::max(interval.low, 1.0);
  if (comparison.verdict == Verdict::kFaster) interval.high = std::min(interval.high, 1.0);
  comparison.interval = interval;
}

/// Where one side had the easier time, as with a warm cache, the verdict is unsure unless that side
/// is the slower all the same.
void weigh_easier_load(const Run& a, const Run& b, const CompareOptions& options,
                       Comparison& comparison) {
  bool favours_a = a.suspect;
  bool favours_b = b.suspect;
  if (a.suspect || b.suspect) comparison.is_sound = false;
  for (const Advantage& advantage : advantages_between(a, b, options)) {
    favours_a = favours_a || !advantage.of_b;
    favours_b = favours_b || advantage.of_b;
    // A suspect's own doubt says so already.
    const bool is_said = !comparison.is_sound && advantage.difference.field == "cached_tokens";
    if (!is_said) comparison.doubts.push_back(advantage.difference);
  }
  if ((favours_b && comparison.verdict != Verdict::kSlower) ||
      (favours_a && comparison.verdict != Verdict::kFaster)) {
    comparison.verdict = Verdict::kUnsure;
  }
}

}  // namespace

JudgedSteps::JudgedSteps(const Run& run_a, const Run& run_b, const VerdictOptions& options)
    : a(timing_of(run_a)), b(timing_of(run_b)) {
  add_time_between_steps(a, b, options.threshold);
  judgement = judge_by_kind(a, b, options);
}

std::optional<double> Comparison::ratio_of_means() const {
  if (!of_steps || !of_steps->kinds) return ratio;
  return share(of_steps->mean_b(), of_steps->mean_a());
}

std::optional<double> Comparison::like_for_like_ratio() const {
  if (!of_steps || !of_steps->kinds) return ratio;
  return of_steps->kinds->ratio;
}

std::optional<Comparison> compare_runs(const Run& a, const Run& b, std::optional<Metric> metric,
                                       const CompareOptions& options) {
  if (!a.passed() || !b.passed()) return std::nullopt;
  Comparison comparison;
  if (are_compared_by_steps(a, b, metric)) {
    comparison = compare_steps(a, b, options.verdict);
  } else if (metric && have_comparable_figures(a, b, *metric, options)) {
    comparison = compare_figures(a, b, *metric, options.verdict);
    weigh_steps(a, b, options.verdict, comparison);
  } else {
    return std::nullopt;
  }
  comparison.between_runs =
      (a.runs > 1 && b.runs > 1) || (a.has_learned_noise && b.has_learned_noise);
  add_ratio_interval(a, b, comparison);
  if (!comparison.of_steps) weigh_requests(a, b, options, comparison);
  weigh_different_loads(a, b, comparison);
  weigh_easier_load(a, b, options, comparison);
  if (comparison.of_steps) comparison.of_steps->verdict = comparison.verdict;
  return comparison;
}

}  // namespace laptime
