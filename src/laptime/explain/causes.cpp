#include "laptime/explain/causes.h"

#include "laptime/explain/arbiter.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/advice.h"
#include "laptime/explain/wording/cause_text.h"
#include "laptime/explain/wording/conditions_text.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

/// Returns the host's mean time for a launch, in the run where that is less. The other's time has
/// whatever else changed.
Nanos launch_cost(const DiffFeatures& diff) {
  const auto cost_in = [&](bool is_b) {
    const auto blocked = [&](const LineGroup& calls) { return (is_b ? calls.b : calls.a).busy; };
    const Nanos step = is_b ? diff.judgement.b : diff.judgement.a;
    const Nanos own = step - blocked(diff.syncs) - blocked(diff.stalls) - blocked(diff.allocating);
    return std::max(to_double(own), 0.0) / std::max(diff.launches.of(is_b), 1.0);
  };
  return to_nanos(std::clamp(std::min(cost_in(false), cost_in(true)),
                             diff.thresholds.min_launch_cost_ns,
                             diff.thresholds.max_launch_cost_ns));
}

/// The less that noise could look like a pattern, the smaller it may be and still be named.
double min_share_for(const Hypothesis& hypothesis, const Thresholds& thresholds) {
  const Pattern pattern = hypothesis.pattern;
  if (pattern == Pattern::kClipping || pattern == Pattern::kLossScaling) {
    return thresholds.min_known_job_share;
  }
  const bool is_sure = hypothesis.strength == Confidence::kHigh && pattern < kFirstGeneralPattern;
  return is_sure || pattern == Pattern::kMuchSlowerKernel ? thresholds.min_sure_cause_share
                                                          : thresholds.min_cause_share;
}

Stakes stakes_of(const DiffFeatures& diff) {
  Stakes stakes{.gaps = diff.gaps.members,
                .launch_cost = launch_cost(diff),
                .may_hide_gaps = !diff.judgement.hidden_work,
                .many_kernels = diff.thresholds.similar_count_tolerance *
                                std::min(diff.launches.a, diff.launches.b)};
  // Kernels in a graph cost the host nothing, so they count only as far as launches follow them.
  double more_kernels = 0;
  for (const DiffLine& line : diff.lines) {
    double& more = stakes.more_kernels.emplace_back();
    for (const Line* own : line.a.lines) more -= main_kernel_calls(*own);
    for (const Line* own : line.b.lines) more += main_kernel_calls(*own);
    more_kernels += more;
    stakes.amounts.push_back(line.delta());
  }
  if (diff.graph_launches.a + diff.graph_launches.b > 0 && more_kernels != 0) {
    stakes.launch_cost =
        part_of(stakes.launch_cost, (diff.launches.b - diff.launches.a) / more_kernels);
  }
  stakes.is_worth_naming = [&diff](const Hypothesis& hypothesis, Nanos worth) {
    const Nanos for_weak_evidence =
        part_of(abs(diff.judgement.delta()), diff.thresholds.min_unsure_share_of_change);
    if (hypothesis.strength == Confidence::kLow && abs(worth) < for_weak_evidence) return false;
    return diff.is_significant(worth, min_share_for(hypothesis, diff.thresholds));
  };
  return stakes;
}

/// A cause is no surer than the change that it explains.
Confidence confidence_of(const Award& award, const DiffFeatures& diff) {
  const Confidence strength = award.hypothesis->strength;
  const bool may_be_noise =
      abs(award.worth) <= diff.noise() && diff.judgement.verdict == Verdict::kUnsure;
  if (!may_be_noise && diff.judgement.is_of_steps()) return strength;
  // Other calls are no noise, whatever their time is.
  if (strength == Confidence::kHigh || award.more_kernels != 0) {
    return std::min(strength, Confidence::kMedium);
  }
  return Confidence::kLow;
}

}  // namespace

std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const DiffOptions& options) {
  // Lost kernels would look like removed work, and host time cannot be set against device time.
  if (judgement.damaged || a.host_only() != b.host_only()) return {};
  const DiffFeatures diff({a, b, judgement, lines, options.conditions, options.thresholds});
  const Hypotheses hypotheses = detect(diff, options.detectors);
  std::vector<Cause> causes;
  for (const Award& award : arbitrate(hypotheses, stakes_of(diff), options.thresholds)) {
    causes.push_back(describe_cause(award, diff, options.names));
    causes.back().confidence = confidence_of(award, diff);
  }
  return causes;
}

std::optional<Cause> cause_in_conditions(Nanos unexplained, Nanos step,
                                         const DiffOptions& options) {
  const Sides<Conditions>& runs = options.conditions;
  const Thresholds& thresholds = options.thresholds;
  const std::string& slower = unexplained > 0ns ? options.names.b : options.names.a;
  Cause cause{{.time = unexplained, .confidence = Confidence::kMedium}};
  if (has_slower_clock(runs, unexplained, thresholds)) {
    cause.kind = CauseKind::kDeviceSpeed;
    cause.summary = slower + "'s GPU was throttled";
    cause.advice = advice(Tip::kCheckClocks, kUnknownFramework);
    if (const std::optional<double> factor = clock_factor(runs, unexplained, thresholds)) {
      cause.summary = slower + "'s GPU ran at a lower clock";
      // No step slows by more than its clock.
      const double most = to_double(step) * (unexplained > 0ns ? *factor - 1 : 1 - 1 / *factor);
      cause.time = part_of(unexplained, most / to_double(abs(unexplained)));
    }
  } else if (has_new_tenant(runs, unexplained)) {
    cause.kind = CauseKind::kContention;
    cause.summary = slower + " shared its GPU with another process";
    cause.advice = advice(Tip::kFindTenant, kUnknownFramework);
  }
  if (cause.kind == CauseKind::kOther ||
      abs(cause.time) <= fraction_of(step, thresholds.min_cause_share)) {
    return std::nullopt;
  }
  cause.evidence = conditions_evidence(cause.kind, runs, unexplained, thresholds);
  return cause;
}

void sort_causes(std::vector<Cause>& causes, Verdict verdict) {
  std::ranges::stable_sort(causes, std::greater(), [&](const Cause& cause) {
    return std::pair(verdict == Verdict::kUnsure && cause.confidence != Confidence::kLow,
                     abs(cause.time));
  });
}

}  // namespace laptime
