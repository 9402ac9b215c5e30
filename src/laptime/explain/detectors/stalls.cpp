// For a long while the host launches nothing. The stalls' signs may tell what it does.
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// Short gaps next to a stall merge into it, or follow from it.
GapClaim gaps_around(const DiffFeatures& diff, Nanos stall) {
  return {.limit = part_of(stall, diff.thresholds.max_side_effect_share)};
}

/// Returns whether the steps vary by enough for a change in these stalls to be chance, though the
/// verdict is sure. A stall in only some steps makes them vary, but where the other run has hardly
/// any it is no noise.
bool may_be_noise(const DiffFeatures& diff, const Sides<Tally>& stalls) {
  const Nanos delta = stalls.b.time - stalls.a.time;
  const Tally& slower = stalls.slower(delta);
  const bool are_new =
      stalls.faster(delta).time <= fraction_of(abs(delta), diff.thresholds.max_side_effect_share) &&
      to_double(slower.busy) >= diff.thresholds.min_long_stall_ns * slower.calls;
  return is_change(diff.judgement.verdict) && abs(delta) <= diff.noise() && !are_new;
}

}  // namespace

Hypotheses stalls(const DiffFeatures& diff) {
  if (!diff.both_see_host) return {};
  const LineGroup& all = diff.changed_stalls;
  Hypotheses found;
  if (is_most_of(diff.stalls.delta() - all.delta(), diff.gaps.delta())) {
    found.push_back({.pattern = Pattern::kExposedStall,
                     .strength = Confidence::kLow,
                     .claims = diff.claim(diff.stalls),
                     .at_least = diff.noise()});
  }
  for (const auto& [sign, pattern] : kNamedStalls) {
    const Sides<Tally> named{with_sign(all.a, sign), with_sign(all.b, sign)};
    const Nanos delta = named.b.time - named.a.time;
    if (delta == 0ns) continue;

    found.push_back(
        {.pattern = pattern,
         .strength = may_be_noise(diff, named) ? Confidence::kMedium : Confidence::kHigh,

         .claims = diff.claim(all, sign),
         .gaps = gaps_around(diff, delta)});
    if (is_near(delta, all.delta(), diff.thresholds.max_side_effect_share)) {
      found.back().side_effects = diff.claim(all);
    }
  }

  found.push_back(
      {.pattern = Pattern::kStall,
       .strength = may_be_noise(diff, {all.a, all.b}) ? Confidence::kLow : Confidence::kMedium,
       .claims = diff.claim(all),
       .gaps = gaps_around(diff, all.delta())});
  return found;
}

}  // namespace laptime::detectors
