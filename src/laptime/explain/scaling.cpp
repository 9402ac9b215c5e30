#include "laptime/explain/scaling.h"

#include "laptime/analysis/verdict/like_for_like.h"

namespace laptime {
namespace {

/// Takes up to `excess` off the claims that `is_overstated` accepts, in proportion to their sizes.
void shrink_claims(Nanos excess, auto&& is_overstated, Diff& diff) {
  Nanos overstated{};
  for (const Cause& cause : diff.causes) {
    for (const auto& [line, time] : cause.claims) {
      if (is_overstated(cause, line, time)) overstated += abs(time);
    }
  }
  if (excess <= 0ns || overstated == 0ns) return;
  const double part = std::min(share(excess, overstated).value(), 1.0);
  for (Cause& cause : diff.causes) {
    for (auto& [line, time] : cause.claims) {
      if (!is_overstated(cause, line, time)) continue;
      const Nanos given_up = fraction_of(time, part);
      time -= given_up;
      cause.time -= given_up;
    }
    std::erase_if(cause.claims, [](const auto& claim) { return claim.second == 0ns; });
  }
  std::erase_if(diff.causes, [](const Cause& cause) { return cause.claims.empty(); });
  diff.is_scaled = true;
}

/// A server's log states its kinds of step, and so shows what their mix really did.
void scale_mix_of_server(Diff& diff) {
  const Judgement& judgement = diff.judgement;
  const auto mix = std::ranges::find(diff.causes, CauseKind::kStepMix, &Cause::kind);
  if (mix == diff.causes.end() || !judgement.kinds || !judgement.kinds->serves) return;
  const Nanos logged = judgement.mean_delta() - judgement.delta();
  const Nanos excess = abs(mix->time) - (same_sign(logged, mix->time) ? abs(logged) : 0ns);
  const auto is_mix = [](const Cause& cause, std::size_t, Nanos) {
    return cause.kind == CauseKind::kStepMix;
  };
  shrink_claims(excess, is_mix, diff);
}

}  // namespace

void scale_to_untraced(Nanos untraced, Diff& diff) {
  if (untraced == 0ns) return;
  scale_mix_of_server(diff);
  Nanos unexplained = diff.judgement.mean_delta();
  for (const Cause& cause : diff.causes) unexplained -= cause.time;
  if (!same_sign(unexplained, untraced)) return;
  const auto is_overstated = [&](const Cause& cause, std::size_t line, Nanos time) {
    const bool is_idle = diff.lines[line].key().category == Category::kIdle;
    return (is_idle || !changes_device_time(cause.kind)) && !same_sign(time, untraced);
  };
  shrink_claims(std::min(abs(unexplained), abs(untraced)), is_overstated, diff);
}

}  // namespace laptime
