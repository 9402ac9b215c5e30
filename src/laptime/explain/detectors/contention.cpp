// Something else has the device, the CPU or Python's interpreter. Either takes time in slices,
// which fall on whatever happens to be running.
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {

Hypotheses background_work(const DiffFeatures& diff) {
  const Groups all = diff.where([](const Group&) { return true; });
  const Sides<Tally> foreign = with_sign(all, Sign::kBackground);
  if (!diff.both_have_signs || (foreign.a.calls > 0) == (foreign.b.calls > 0)) return {};
  Hypothesis background{
      .pattern = Pattern::kBackgroundWork,
      .seen = {.in_b = foreign.b.calls > 0, .count = {foreign.a.calls, foreign.b.calls}}};
  for (const Group* group : all) append(background.claims, diff.claim(*group, Sign::kBackground));
  append(background.claims, diff.claim(diff.minor_copies, Sign::kBackground));
  // The loop's own kernels wait their turn, and get a part of the device.
  background.side_effects = diff.claim(diff.where(&Group::runs_the_same_kernels));
  append(background.side_effects, diff.claim(diff.queue));
  return {background};
}

Hypotheses shared_device(const DiffFeatures& diff) {
  const Thresholds& thresholds = diff.thresholds;
  const Groups unchanged = diff.where([](const Group& group) {
    return group.same_calls && group.same_kernels && group.share_of_work == 0;
  });
  const Nanos delta = change_of(unchanged) + diff.queue.delta();
  const Sides<Tally> preempted = with_sign(unchanged, Sign::kPreempted);
  const auto victims = std::ranges::count_if(unchanged, [&](const Group* group) {
    return with_sign(delta > 0ns ? group->b : group->a, Sign::kPreempted).calls > 0;
  });
  const Nanos more_lost = preempted.slower(delta).time - preempted.faster(delta).time;
  const bool shows_slices = diff.both_have_signs && more_lost > 0ns &&
                            static_cast<double>(victims) >= thresholds.min_preempted_kernels;
  // A tenant that shares the device without turns slows every kernel.
  const bool has_tenant = has_new_tenant(diff.conditions, delta) &&
                          !has_slower_clock(diff.conditions, delta, thresholds) &&
                          (common_slowdown(diff) || is_most_of(diff.queue.delta(), delta));
  if (!shows_slices && !has_tenant) return {};

  Hypothesis shared{.pattern = Pattern::kSharedDevice, .claims = diff.claim(diff.queue)};
  // A long kernel loses a slice in every step, and so bears no sign.
  if (has_tenant || is_most_of(more_lost, change_of(unchanged))) {
    append(shared.claims, diff.claim(unchanged));
  } else {
    for (const Group* group : unchanged) {
      append(shared.claims, diff.claim(*group, Sign::kPreempted));
    }
  }
  shared.seen.count = {preempted.a.calls, preempted.b.calls};
  const bool is_new =
      preempted.faster(delta).time <= fraction_of(more_lost, thresholds.min_main_share);
  if (!shows_slices || !is_new) shared.strength = Confidence::kMedium;
  return {shared};
}

Hypotheses interrupted_host(const DiffFeatures& diff) {
  if (!diff.both_have_signs) return {};
  Hypotheses found;
  for (const auto& [sign, pattern] : kInterruptions) {
    const Sides<Tally> lost{with_sign(diff.stalls.a, sign), with_sign(diff.stalls.b, sign)};
    const Nanos delta = lost.b.time - lost.a.time;
    const Tally& slower = lost.slower(delta);
    if (slower.calls == 0 ||
        is_near(lost.a.busy, lost.b.busy, diff.thresholds.same_stalls_tolerance)) {
      continue;
    }
    Confidence strength = lost.faster(delta).calls == 0 ? Confidence::kHigh : Confidence::kMedium;
    // Any busy machine has a few.
    if (abs(delta) < part_of(abs(diff.judgement.delta()), diff.thresholds.min_main_share)) {
      strength = Confidence::kLow;
    }
    // Shorter interruptions, and those inside a launch, are among the gaps.
    found.push_back({.pattern = pattern,
                     .strength = strength,
                     .claims = diff.claim(diff.stalls, sign),
                     .gaps = {.limit = delta},
                     .seen = {.count = {lost.a.calls, lost.b.calls},
                              .each = to_nanos(to_double(slower.busy) / slower.calls)}});
    if (is_most_of(delta, diff.stalls.delta())) found.back().side_effects = diff.claim(diff.stalls);
  }
  return found;
}

}  // namespace laptime::detectors
