#include "laptime/explain/log_diff.h"

#include <fmt/format.h>

#include "laptime/analysis/steps/trends.h"
#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/step_mix.h"
#include "laptime/explain/wording/conditions_text.h"

namespace laptime {
namespace {

constexpr const char* kBetweenSteps = "(between steps)";
// A part that has more than this share of a change is named as where it "mostly" is.
constexpr double kMostly = 0.5;

/// Whether its stages add up to more than the step, beyond the hundredth that rounding may give.
bool stages_overlap(Nanos rest, Nanos step) {
  return rest < -step / 100;
}

/// Divides the step into its outermost stages, and the rest.
std::vector<StageLine> stage_lines(const StepStatistics& a, const StepStatistics& b) {
  const StageLine whole{"", a.step, b.step};
  std::map<std::string, StageLine> by_name;
  for (const auto& [name, time] : a.stages) by_name[name].a = time;
  for (const auto& [name, time] : b.stages) by_name[name].b = time;
  std::vector<StageLine> lines{whole};
  for (const auto& [name, line] : by_name) {
    if (contains(name, "/")) continue;
    lines.push_back({name, line.a, line.b});
    lines.front().a -= line.a;
    lines.front().b -= line.b;
  }
  // Stages that only one run timed, or that overlap, do not divide the change.
  if (a.stages.empty() || b.stages.empty() || stages_overlap(lines.front().a, a.step) ||
      stages_overlap(lines.front().b, b.step)) {
    return {whole};
  }
  return lines;
}

/// Each line gives in proportion to its change. The largest takes what rounding leaves.
void spread_over_lines(const LogDiff& diff, Cause& cause) {
  cause.claims[0] = cause.time;
  for (std::size_t i = 1; i < diff.lines.size(); ++i) {
    const double part = share(diff.lines[i].delta(), diff.judgement.mean_delta()).value_or(0);
    cause.claims[i] = to_nanos(part * to_double(cause.time));
    cause.claims[0] -= cause.claims[i];
  }
}

/// Returns what is left of the change once each kind is taken at A's mix.
Nanos change_of_mix(const LogDiff& diff) {
  if (!diff.judgement.kinds) return 0ns;
  double within_kinds = 0;
  for (const KindChange& family : diff.judgement.kinds->families) {
    within_kinds += family.weight * (family.b.value() - family.a.value());
  }
  return diff.b.step - diff.a.step - to_nanos(within_kinds);
}

Nanos unexplained(const LogDiff& diff) {
  Nanos delta = diff.judgement.mean_delta();
  for (const Cause& earlier : diff.causes) delta -= earlier.time;
  return delta;
}

/// Claims as much of the change as the change in work accounts for.
std::optional<Cause> logged_workload_cause(const LogDiff& diff, double work) {
  const Nanos delta = unexplained(diff);
  const Nanos expected = to_nanos(to_double(diff.a.step) * (work - 1));
  if (work == 1 || delta == 0ns || (expected > 0ns) != (delta > 0ns)) return std::nullopt;
  const SideNames& names = diff.options.names;
  Cause cause{
      {.kind = CauseKind::kWorkload,
       .time = abs(expected) < abs(delta) ? expected : delta,
       .confidence = Confidence::kMedium,
       .summary = fmt::format("{} does {}x the work of {} on each device", names.b,
                              format_number(work), names.a),
       .advice = "If this is meant, compare rates; if not, check batch size, length and depth."}};
  cause.evidence =
      conditions_evidence(cause.kind, diff.options.conditions, delta, diff.options.thresholds);
  return cause;
}

Cause logged_other_cause(const LogDiff& diff) {
  Cause cause{{.summary = "A log does not show why",
               .advice = "Record a trace of each run, and diff those."}};
  for (std::size_t i = 0; i < diff.lines.size(); ++i) {
    Nanos open = diff.lines[i].delta();
    for (const Cause& earlier : diff.causes) open -= earlier.claims.at(i);
    cause.claims[i] = open;
    cause.time += open;
  }
  if (is_change(diff.judgement.verdict)) {
    cause.evidence = conditions_evidence(cause.kind, diff.options.conditions, cause.time,
                                         diff.options.thresholds);
  }
  const StageLine& first = diff.lines.front();
  const Nanos spikes = spike_excess_per_step(diff.b.samples, diff.b.spikes) -
                       spike_excess_per_step(diff.a.samples, diff.a.spikes);
  if (!diff.judgement.kinds && share(spikes, cause.time) > kMostly) {
    cause.summary =
        fmt::format("Mostly spikes: {} -> {}, and a median step of {} -> {}", diff.a.spikes.size(),
                    diff.b.spikes.size(), format_time(diff.a.median), format_time(diff.b.median));
    cause.advice = "See what runs in those steps: checkpoints, evaluation, garbage collection.";
  } else if (first.stage == kBetweenSteps && share(cause.claims[0], cause.time) > kMostly) {
    cause.summary = "Mostly between steps, which the times above therefore include";
    cause.advice = "See what the loop does there: loading data, logging, evaluation.";
  } else if (!first.stage.empty() && share(cause.claims[0], cause.time) > kMostly) {
    cause.summary = "Mostly in " + first.stage + "; a log does not show why";
    cause.where.place = first.stage;
  }
  return cause;
}

}  // namespace

LogDiff diff(const StepStatistics& a, const StepStatistics& b, const Judgement& judgement,
             double work, const DiffOptions& options) {
  LogDiff result{a, b, options, judgement, stage_lines(a, b)};
  // The judgement includes the time between steps where that differs.
  if (judgement.mean_a() != a.step || judgement.mean_b() != b.step) {
    result.lines.push_back(
        {kBetweenSteps, judgement.mean_a() - a.step, judgement.mean_b() - b.step});
  }
  std::ranges::stable_sort(result.lines, std::greater(),
                           [](const StageLine& line) { return abs(line.delta()); });
  const auto add = [&](std::optional<Cause> cause) {
    if (!cause) return;
    spread_over_lines(result, *cause);
    result.causes.push_back(std::move(*cause));
  };
  add(step_mix_cause(judgement, change_of_mix(result), options.names));
  if (judgement.verdict != Verdict::kSame) {
    add(logged_workload_cause(result, work));
    add(cause_in_conditions(unexplained(result), judgement.a, options));
  }
  result.causes.push_back(logged_other_cause(result));
  sort_causes(result.causes, judgement.verdict);
  result.warnings = a.log.warnings;
  add_new_warnings(result.warnings, b.log.warnings);
  return result;
}

}  // namespace laptime
