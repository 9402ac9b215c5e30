// For a long while the host launches nothing. The stalls' signs may tell what it does.
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// Short gaps next to a stall merge into it, or follow from it.
GapClaim gaps_around(const DiffFeatures& diff, Nanos stall) {
  return {.limit = part_of(stall, diff.thresholds.max_side_effect_share)};
}

/// A stall in only some steps makes them vary, but where the other run has hardly any it is no
/// noise.
bool are_new(const Sides<Tally>& stalls, const Thresholds& thresholds) {
  const Nanos delta = stalls.b.time - stalls.a.time;
  const Tally& slower = stalls.slower(delta);
  return stalls.faster(delta).time <= fraction_of(abs(delta), thresholds.max_side_effect_share) &&
         to_double(slower.busy) >= thresholds.min_long_stall_ns * slower.calls;
}

}  // namespace

Hypotheses stalls(const DiffFeatures& diff) {
  if (!diff.both_see_host) return {};
  const LineGroup& all = diff.stalls;
  if (!diff.stalls_changed) {
    if (!is_most_of(all.delta(), diff.gaps.delta())) return {};
    return {{.pattern = Pattern::kExposedStall,
             .strength = Confidence::kLow,
             .claims = diff.claim(all),
             .at_least = diff.noise()}};
  }
  Hypotheses found;
  for (const auto& [sign, pattern] : kNamedStalls) {
    const Sides<Tally> named{with_sign(all.a, sign), with_sign(all.b, sign)};
    const Nanos delta = named.b.time - named.a.time;
    if (delta == 0ns) continue;
    const bool is_sure = abs(delta) > diff.noise() || are_new(named, diff.thresholds);
    found.push_back({.pattern = pattern,
                     .strength = is_sure ? Confidence::kHigh : Confidence::kMedium,
                     .claims = diff.claim(all, sign),
                     .gaps = gaps_around(diff, delta)});
    if (is_near(delta, all.delta(), diff.thresholds.max_side_effect_share)) {
      found.back().side_effects = diff.claim(all);
    }
  }
  const bool is_sure = abs(all.delta()) > diff.noise() || are_new({all.a, all.b}, diff.thresholds);
  found.push_back({.pattern = Pattern::kStall,
                   .strength = is_sure ? Confidence::kMedium : Confidence::kLow,
                   .claims = diff.claim(all),
                   .gaps = gaps_around(diff, all.delta())});
  return found;
}

}  // namespace laptime::detectors
