#include "laptime/compare/pace_diff.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// Rates are printed with few digits, and a log's time may be a little off theirs.
constexpr double kSameLoggedWork = 0.05;
constexpr const char* kBetweenSteps = "(between steps)";

std::optional<double> work_of_b(const StepStatistics& a, const StepStatistics& b) {
  std::optional<double> ratio;
  if (a.tflops_per_step() > 0 && b.tflops_per_step() > 0) {
    ratio = *b.tflops_per_step() / *a.tflops_per_step();
  } else if (a.timed && a.tokens_per_second > 0 && b.tokens_per_second > 0 && a.step > 0ns &&
             b.step > 0ns) {
    ratio = *b.tokens_per_second / *a.tokens_per_second * *share(b.step, a.step);
  }
  return ratio && std::abs(*ratio - 1) <= kSameLoggedWork ? 1 : ratio;
}

std::vector<StageLine> stage_lines(const StepStatistics& a, const StepStatistics& b) {
  std::map<std::string, StageLine> by_name;
  StageLine rest{"", a.step, b.step};
  for (const auto side : {&StageLine::a, &StageLine::b}) {
    for (const auto& [name, time] : (side == &StageLine::a ? a : b).stages) {
      if (contains(name, "/")) continue;
      by_name.try_emplace(name, StageLine{name}).first->second.*side = time;
      rest.*side -= time;
    }
  }
  // Stages that only one run timed, or that overlap, do not divide the change.
  if (a.stages.empty() || b.stages.empty() || rest.a < -a.step / 100 || rest.b < -b.step / 100) {
    return {{"", a.step, b.step}};
  }
  std::vector<StageLine> lines{rest};
  for (const auto& entry : by_name) lines.push_back(entry.second);
  return lines;
}

void lengthen(Timing& timing, Nanos more) {
  timing.step += more;
  timing.coverage.between -= to_double(more);
  timing.coverage.slowest_rank += to_double(more);
  for (LeftOutStep& step : timing.coverage.left_out) step.time += to_double(more);
  for (double& sample : timing.samples) sample += to_double(more);
  for (double& time : timing.step_times) time += to_double(more);
}

/// It claims no more than the work accounts for.
std::optional<Cause> workload_cause(const PaceDiff& diff) {
  const Nanos delta = diff.judgement.delta();
  const double work = diff.work.value_or(1);
  const Nanos expected = to_nanos(to_double(diff.a.step) * (work - 1));
  if (work == 1 || delta == 0ns || (expected > 0ns) != (delta > 0ns)) return std::nullopt;
  const SideNames& names = diff.options.names;
  Cause cause{
      {.kind = CauseKind::kWorkload,
       .time = abs(expected) < abs(delta) ? expected : delta,
       .summary = fmt::format("{} does {}x the work of {} on each device", names.b,
                              format_number(work), names.a),
       .advice = "If this is meant, compare rates; if not, check batch size, length and depth."}};
  Nanos left = cause.time;
  for (std::size_t i = diff.lines.size(); i-- > 0;) {
    const double part = *share(diff.lines[i].delta(), delta);
    left -= cause.claims[i] = i == 0 ? left : to_nanos(part * to_double(cause.time));
  }
  return cause;
}

Cause other_cause(const PaceDiff& diff) {
  Cause cause{{.summary = "A log does not show why",
               .advice = "Record a trace of each run, and diff those."}};
  for (std::size_t i = 0; i < diff.lines.size(); ++i) {
    Nanos open = diff.lines[i].delta();
    for (const Cause& earlier : diff.causes) open -= earlier.claims.at(i);
    cause.time += cause.claims[i] = open;
  }
  const StageLine& first = diff.lines.front();
  const Nanos spikes = spike_excess_per_step(diff.b.samples, diff.b.spikes) -
                       spike_excess_per_step(diff.a.samples, diff.a.spikes);
  if (share(spikes, cause.time) > 0.5) {
    cause.summary =
        fmt::format("Mostly spikes: {} -> {}, and a median step of {} -> {}", diff.a.spikes.size(),
                    diff.b.spikes.size(), format_time(diff.a.median), format_time(diff.b.median));
    cause.advice = "See what runs in those steps: checkpoints, evaluation, garbage collection.";
  } else if (first.stage == kBetweenSteps && share(cause.claims[0], cause.time) > 0.5) {
    cause.summary = "Mostly between steps, which the times above therefore include";
    cause.advice = "See what the loop does there: loading data, logging, evaluation.";
  } else if (!first.stage.empty() && share(cause.claims[0], cause.time) > 0.5) {
    cause.summary = "Mostly in " + first.stage + "; a log does not show why";
    cause.where.place = first.stage;
  }
  return cause;
}

/// Whether more of `one`'s mean may be warm-up than of `other`'s. A mean over a whole run includes
/// it, and the fewer its steps, the more it weighs.
bool has_more_warmup(const StepStatistics& one, const StepStatistics& other) {
  // Warm-up that is half of a run then moves the means apart by less than the verdict's threshold.
  constexpr double kLeastShareOfEqualSteps = 0.95;
  if (!one.log.is_whole_run || !other.log.is_whole_run) return one.log.is_whole_run;
  // A run that takes longer over fewer steps is slower, whatever warm-up both have.
  const auto total = [](const StepStatistics& stats) {
    return to_double(stats.step) * stats.coverage.counted;
  };
  return one.coverage.counted < kLeastShareOfEqualSteps * other.coverage.counted &&
         total(one) <= total(other);
}

/// A verdict stands only if warm-up cannot have brought it about, and the steps are one unit.
Judgement judge_timings(const StepStatistics& a, const StepStatistics& b,
                        const std::array<Timing, 2>& timings, const VerdictOptions& options) {
  Judgement judgement = judge(timings[0], timings[1], options);
  if ((has_more_warmup(a, b) && judgement.verdict != Verdict::kSlower) ||
      (has_more_warmup(b, a) && judgement.verdict != Verdict::kFaster) ||
      a.log.setting.point_stride != b.log.setting.point_stride) {
    judgement.verdict = Verdict::kUnsure;
  }
  return judgement;
}

void check_what_is_timed(const StepStatistics& a, const StepStatistics& b, Gate& gate) {
  if (!gate.passed()) return;
  if (a.log.setting.point_stride != b.log.setting.point_stride) {
    gate.failures.emplace_back("A's times and B's may be for different numbers of steps");
  } else if (has_more_warmup(a, b)) {
    gate.failures.emplace_back(
        "A's mean is over its whole run, and may hold more warm-up than B's, which would hide a "
        "slowdown; compare runs of equal length, or logs that time their steps");
  } else if (a.log.is_whole_run || b.log.is_whole_run) {
    gate.caveats.emplace_back("a mean over a whole run shows neither its noise nor its warm-up");
  }
}

/// A step that does less in the same time is slower.
void check_less_work(const PaceDiff& diff, Gate& gate) {
  const LogSetting& a = diff.a.log.setting;
  const LogSetting& b = diff.b.log.setting;
  double work = diff.work.value_or(1);
  if (diff.work && a.devices > 0 && b.devices > 0) work *= *b.devices / *a.devices;
  if (!diff.work && a.global_batch > 0 && b.global_batch > 0) {
    work = *b.global_batch / *a.global_batch;
  }
  if (work >= 1 - kSameLoggedWork || !gate.passed()) return;
  const std::string text = "a step of B does only " + format_percent(work) + " of A's work";
  if (diff.judgement.ratio().value_or(0) > work * (1 + gate.limit)) {
    gate.failures.push_back(text + ", so for the same work it is slower by more than " +
                            gate.allowed());
  } else {
    gate.caveats.push_back(text);
  }
}

std::vector<Difference> log_comparability(const PaceDiff& diff) {
  const SideNames& names = diff.options.names;
  std::vector<Difference> all;
  const auto compare = [&](const char* field, Severity severity, auto&& text_of,
                           const char* effect) {
    const std::string in_a = text_of(diff.a.log);
    const std::string in_b = text_of(diff.b.log);
    if (in_a.empty() || in_b.empty() || in_a == in_b) return;
    all.push_back({field, severity,
                   fmt::format("{} is {} in {} and {} in {}{}", field, in_a, names.a, in_b, names.b,
                               effect)});
  };
  const auto figure = [](std::optional<double> LogSetting::*member) {
    return [member](const StepLog& log) {
      return log.setting.*member ? fmt::format("{:g}", *(log.setting.*member)) : "";
    };
  };
  const bool traced = diff.a.log.format == kTraceSteps || diff.b.log.format == kTraceSteps;
  compare(
      "format", Severity::kWarning, [](const StepLog& log) { return log.format; },
      traced ? ", and the profiler slows a trace's steps"
             : ", and each times a step in its own way");
  compare("global_batch", Severity::kWarning, figure(&LogSetting::global_batch),
          ", so a step is not the same work");
  compare("point_stride", Severity::kWarning, figure(&LogSetting::point_stride),
          ", so a point is not the same work");
  if (has_more_warmup(diff.a, diff.b) || has_more_warmup(diff.b, diff.a)) {
    const bool is_a = has_more_warmup(diff.a, diff.b);
    all.push_back(
        {"warmup", Severity::kWarning,
         fmt::format("the mean of {} is over a whole run of {}, so warm-up weighs more in "
                     "it than in that of {}",
                     is_a ? names.a : names.b,
                     count_of((is_a ? diff.a : diff.b).coverage.counted, "step"),
                     is_a ? names.b : names.a)});
  }
  if (diff.work.value_or(1) != 1) {
    all.push_back({"work", Severity::kWarning,
                   fmt::format("a step of {} is {}x the work of one of {} on each device", names.b,
                               format_number(*diff.work), names.a)});
  }
  compare("devices", Severity::kInfo, figure(&LogSetting::devices), "");
  compare(
      "device", Severity::kInfo, [](const StepLog& log) { return log.setting.device; }, "");
  return all;
}

}  // namespace

Judgement judge(const StepStatistics& a, const StepStatistics& b, const VerdictOptions& options) {
  return judge_timings(a, b, {timing_of(a), timing_of(b)}, options);
}

PaceDiff diff(const StepStatistics& a, const StepStatistics& b, const DiffOptions& options) {
  if (a.timed != b.timed) {
    throw Error(
        (a.timed ? b : a).log.name +
        ": has neither step times nor timestamps, so it compares only with a log of the same kind");
  }
  // A slower data loader shows only between steps. Where that time is the same, it would only blur.
  std::array timings{timing_of(a), timing_of(b)};
  std::vector<StageLine> lines = stage_lines(a, b);
  if (a.usual_between && b.usual_between &&
      to_double(abs(*b.usual_between - *a.usual_between)) >
          options.verdict.threshold * to_double(std::min(a.step, b.step))) {
    lines.push_back({kBetweenSteps, *a.usual_between, *b.usual_between});
    lengthen(timings[0], *a.usual_between);
    lengthen(timings[1], *b.usual_between);
  }
  std::ranges::stable_sort(lines, std::greater(), [](auto& line) { return abs(line.delta()); });
  PaceDiff result{a,
                  b,
                  options,
                  judge_timings(a, b, timings, options.verdict),
                  work_of_b(a, b),
                  std::move(lines)};
  if (auto cause = workload_cause(result)) result.causes.push_back(std::move(*cause));
  result.causes.push_back(other_cause(result));
  std::ranges::stable_sort(result.causes, std::greater(), [](auto& one) { return abs(one.time); });
  result.comparability = log_comparability(result);
  if (const auto difference = left_out_difference(result.judgement, options.names)) {
    result.comparability.insert(result.comparability.begin(), *difference);
  }
  if (options.fail_above) {
    result.gate =
        check_gate(timings[0], timings[1], result.judgement, options.verdict, *options.fail_above);
    check_less_work(result, *result.gate);
    check_what_is_timed(a, b, *result.gate);
  }
  result.warnings = a.log.warnings;
  add_new(result.warnings, b.log.warnings);
  return result;
}

}  // namespace laptime
