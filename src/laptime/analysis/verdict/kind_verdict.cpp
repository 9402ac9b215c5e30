#include "laptime/analysis/verdict/kind_verdict.h"

#include <cmath>

#include "laptime/analysis/verdict/noise.h"

namespace laptime {
namespace {

/// Returns whether a step went from `a` to `b` only by its idle time, with as many launches.
bool is_all_idle(double a, double b, double more_idle, const VerdictOptions& options) {
  return std::abs(b - a - more_idle) < options.threshold * std::min(a, b);
}

/// Under a profiler, a host's pace differs between equal runs. So a change that is within its noise
/// is none if the device's work takes the same time.
bool is_noise_of_host(double a, double b, double more_idle, const VerdictOptions& options) {
  return std::abs(b - a) <= kMaxNoiseOfHost * std::min(a, b) &&
         is_all_idle(a, b, more_idle, options);
}

/// Returns the standard error of the time in which the device works.
double busy_error(const GroupSum& sum) {
  double variance = sum.guess * sum.guess;
  for (std::size_t i = 0; i < sum.weights.size(); ++i) {
    const GroupTimes& group = sum.kinds->groups[i];
    variance += std::pow(sum.weights[i] * group.busy_deviation, 2) / group.steps;
  }
  return std::sqrt(variance);
}

}  // namespace

bool has_device_moved(const LikeSteps& like, const VerdictOptions& options) {
  // Repeats show how much a run varies between processes, so they need no such help.
  if (!like.a.kinds->serves || like.a.kinds->of_repeats || like.b.kinds->of_repeats) return false;
  const double margin = kSureErrors * std::hypot(busy_error(like.a), busy_error(like.b));
  return std::abs(like.more_busy) >
         options.threshold * std::min(like.a.value, like.b.value) + margin;
}

Verdict verdict_on_like_steps(const LikeSteps& like, const Figure& a, const Figure& b,
                              const VerdictOptions& options) {
  const Verdict verdict = judge(a, b, options);
  if (is_change(verdict)) return verdict;
  const bool has_moved = has_device_moved(like, options);
  if (verdict == Verdict::kSame) {
    const double threshold = options.threshold * std::min(a.value, b.value);
    return has_moved && margin_of_change(a, b).value_or(0) > threshold ? Verdict::kUnsure : verdict;
  }
  if (has_moved && (like.more_busy > 0) == (b.value > a.value)) {
    return like.more_busy > 0 ? Verdict::kSlower : Verdict::kFaster;
  }
  return is_noise_of_host(a.value, b.value, like.more_idle, options) ? Verdict::kSame : verdict;
}

Verdict verdict_in_noise(const KindComparison& kinds, double a, double b,
                         const VerdictOptions& options) {
  const Verdict moved = b > a ? Verdict::kSlower : Verdict::kFaster;
  double sure_change = 0;
  for (const KindChange& family : kinds.families) {
    const double in_a = family.a.value();
    const double in_b = family.b.value();
    if (family.verdict == moved) {
      sure_change += family.weight * std::abs(in_b - in_a);
    } else if (family.verdict != Verdict::kSame &&
               (family.verdict != Verdict::kUnsure ||
                !is_all_idle(in_a, in_b, family.more_idle, options))) {
      return Verdict::kUnsure;
    }
  }
  if (sure_change >= options.threshold * std::min(a, b)) return moved;
  return is_noise_of_host(a, b, kinds.more_idle, options) ? Verdict::kSame : Verdict::kUnsure;
}

}  // namespace laptime
