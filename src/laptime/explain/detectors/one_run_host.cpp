// What a single run shows of why its device waits, and of the switches that slow it.
#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/lines.h"

namespace laptime::detectors {
namespace {

Claims claim_idle(const RunFeatures& run, std::initializer_list<IdleReason> reasons) {
  return run.claim([&](const Line& line) {
    return std::ranges::any_of(reasons,
                               [&](IdleReason reason) { return is_idle(line.key, reason); });
  });
}

Line idle_total(const RunFeatures& run, IdleReason reason) {
  return total(run.job, [&](const Line& line) { return is_idle(line.key, reason); });
}

Hypothesis compiling(const RunFeatures& run) {
  const Line all = idle_total(run, IdleReason::kCompile);
  Tally in_launches;
  for (const Part& call : all.operators) {
    if (contains(call.name, "Launch")) in_launches += call;
  }
  return {
      .pattern = is_most_of(in_launches.time, all.time) ? Pattern::kLazyLoading : Pattern::kCompile,
      .claims = claim_idle(run, {IdleReason::kCompile}),
      .seen = {.count = {.b = in_launches.calls}}};
}

}  // namespace

Hypotheses idle_time(const RunFeatures& run) {
  return {compiling(run),
          {.pattern = Pattern::kAllocator, .claims = claim_idle(run, {IdleReason::kAllocator})},
          {.pattern = Pattern::kHostSync, .claims = claim_idle(run, {IdleReason::kHostSync})},
          {.pattern = Pattern::kStall,
           .strength = Confidence::kMedium,
           .claims = claim_idle(run, {IdleReason::kHostStall})},
          // The profiler itself lengthens these gaps.
          {.pattern = Pattern::kLaunchBound,
           .strength = Confidence::kMedium,
           .claims = claim_idle(run, {IdleReason::kLaunchBound})}};
}

Hypotheses stalls_with_signs(const RunFeatures& run) {
  Hypotheses found;
  for (const auto& [sign, pattern] : kNamedStalls) {
    found.push_back({.pattern = pattern, .claims = run.claim(sign)});
  }
  for (const auto& [sign, pattern] : kInterruptions) {
    const Tally lost = run.with_sign(sign);
    if (lost.calls == 0) continue;
    found.push_back({.pattern = pattern,
                     .strength = Confidence::kMedium,
                     .claims = run.claim(sign),
                     .seen = {.count = {.b = lost.calls},
                              .each = to_nanos(to_double(lost.busy) / lost.calls)}});
  }
  Hypothesis shared{.pattern = Pattern::kSharedDevice,
                    .strength = Confidence::kMedium,
                    .claims = run.claim(Sign::kPreempted),
                    .side_effects = claim_idle(run, {IdleReason::kQueue}),
                    .seen = {.count = {.b = run.with_sign(Sign::kPreempted).calls}}};
  // A matrix kernel with one grid may have had more work in one step.
  const auto victims = std::ranges::count_if(shared.claims, [&](const Claim& claim) {
    return !is_matrix(run.job.ledger.lines[claim.line].key.category);
  });
  if (static_cast<double>(victims) >= run.thresholds.min_preempted_kernels) found.push_back(shared);
  return found;
}

Hypotheses switches(const RunFeatures& run) {
  const Thresholds& thresholds = run.thresholds;
  const Line syncs = idle_total(run, IdleReason::kHostSync);
  Hypotheses found{{.pattern = Pattern::kDeterministic,
                    .claims = run.claim(Sign::kFillsEmpty),
                    .seen = {.count = {.b = run.with_sign(Sign::kFillsEmpty).calls}}}};

  if (has_blocking_launches(run.job, thresholds)) {
    found.push_back({.pattern = Pattern::kBlockingLaunches,
                     .claims = claim_idle(run, {IdleReason::kLaunchBound, IdleReason::kHostSync})});
  }

  const auto is_check = [](const Line& line) { return purpose_of(line.key) == Purpose::kNanCheck; };
  if (const double checks = nan_checks(total(run.job, is_check).calls, syncs.calls, thresholds);
      checks > 0) {
    found.push_back(
        {.pattern = Pattern::kAnomalyDetection,
         .claims = run.claim(is_check),
         .side_effects = claim_idle(run, {IdleReason::kLaunchBound, IdleReason::kHostStall}),
         .seen = {.count = {.b = checks}}});
    append(found.back().claims, claim_idle(run, {IdleReason::kHostSync}));
  }

  if (const double searches = searching_calls(syncs); searches > 0) {
    found.push_back({.pattern = Pattern::kAlgorithmSearch,
                     .claims = claim_idle(run, {IdleReason::kHostSync, IdleReason::kAllocator}),
                     .side_effects = run.claim([](const Line& line) {
                       return is_idle(line.key, IdleReason::kHostStall) &&
                              searching_calls(line) > 0;
                     }),
                     .seen = {.count = {.b = searches}}});
  }
  return found;
}

}  // namespace laptime::detectors
