#include "laptime/analysis/verdict/verdict.h"

#include <fmt/format.h>

#include "laptime/analysis/verdict/kind_verdict.h"
#include "laptime/analysis/verdict/noise.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

bool is_mistimed(const Timing& side) {
  return std::ranges::any_of(side.warnings, [](const Warning& warning) {
    return std::ranges::count(kMistimingWarnings, warning.code) > 0;
  });
}

/// A verdict that the steps which were left out would overturn is unsure.
void weigh_left_out(const Timing& a, const Timing& b, Nanos threshold, Judgement& result) {
  result.hidden = hidden_time(a.coverage, to_double(a.step), b.coverage, to_double(b.step));
  if (result.verdict == Verdict::kUnsure) return;
  const HiddenTime in_a = hidden_time(b.coverage, to_double(b.step), a.coverage, to_double(a.step));
  // What is already put down to the host overturns nothing.
  const Nanos excused = result.is_noise_of_host ? result.delta() : 0ns;
  if (result.verdict != Verdict::kSlower && to_nanos(result.hidden.change) - excused > threshold) {
    result.with_left_out = to_nanos(result.hidden.change);
  } else if (result.verdict != Verdict::kFaster && to_nanos(in_a.change) + excused > threshold) {
    result.with_left_out = -to_nanos(in_a.change);
  }
  if (result.with_left_out) result.verdict = Verdict::kUnsure;
}

/// A side with more warm-up in its mean seems slower than it is. Only a verdict against the other
/// side then stands.
bool may_be_from_warmup(const Timing& a, const Timing& b, Verdict verdict) {
  return (has_more_warmup(a, b) && verdict != Verdict::kSlower) ||
         (has_more_warmup(b, a) && verdict != Verdict::kFaster);
}

/// Kinds of step have weighed the device's time already, and leave only the host's speed.
void weigh_parts(const StepParts& a, const StepParts& b, Nanos threshold, bool has_kinds,
                 Judgement& result) {
  const VerdictByParts by_parts = judge_parts(a, b, result.verdict, to_double(threshold));
  if (has_kinds && !(by_parts.is_of_host && is_change(result.verdict))) return;
  result.on_equal_hosts = by_parts.on_equal_hosts;
  result.verdict = by_parts.verdict;
  result.hidden_work = by_parts.hidden_work;
  result.is_speed_of_host = by_parts.is_of_host;
  result.is_noise_of_host = by_parts.is_of_host && by_parts.verdict == Verdict::kSame;
  result.is_noisy = by_parts.is_of_host || (result.is_noisy && !is_change(by_parts.verdict));
}

/// A verdict that would not stand without the profiler is unsure. A prediction never makes one
/// surer.
void weigh_profiler(const Timing& a, const Timing& b, double threshold, Judgement& result) {
  // A change that keeps this much of its size is the same change, though it slips under the
  // threshold.
  constexpr double kMinKeptShare = 0.75;
  constexpr double kErrorOfCorrection = 0.5;
  if (!a.unprofiled || !b.unprofiled || a.step <= 0ns || b.step <= 0ns) return;
  // Steps that were both timed are judged as logs.
  const double error = std::max(a.unprofiled->error, b.unprofiled->error);
  if (error == 0) return;
  const double of_a = a.unprofiled->share * to_double(a.step);
  const double of_b = b.unprofiled->share * to_double(b.step);
  const double traced = to_double(result.delta()) / to_double(std::min(a.step, b.step));
  const double change = (of_b - of_a) / std::min(of_a, of_b);
  const bool surely_differs = std::abs(change - traced) > std::max(error, threshold);
  // The more of a change is the profiler's, the less is known of what remains.
  const double kept = (traced > 0 ? change : -change) -
                      kErrorOfCorrection * std::max(std::abs(traced) - std::abs(change), 0.0);
  const bool is_lost = kept < std::min(threshold, kMinKeptShare * std::abs(traced));
  // Two estimates on one machine share most of their errors. Others may differ by those alone.
  const bool is_one_machine = a.parts && b.parts && a.parts->machine == b.parts->machine;
  bool is_overturned = is_change(result.verdict) && is_lost && (is_one_machine || surely_differs);
  if (result.verdict == Verdict::kSame && !result.is_noise_of_host) {
    is_overturned = std::abs(change) > threshold && surely_differs;
  }
  if (!is_overturned) return;
  result.verdict = Verdict::kUnsure;
  result.without_profiler = to_nanos(of_b - of_a);
}

/// `in_noise` is the verdict of the kinds, if they were compared, on a change that is within the
/// noise of the whole.
Judgement judge_steps(const Timing& a, const Timing& b, std::optional<Verdict> in_noise,
                      const VerdictOptions& options) {
  Judgement result{.a = a.step, .b = b.step, .repeats = {a.repeats, b.repeats}};
  const Nanos threshold = to_nanos(options.threshold * to_double(std::min(a.step, b.step)));
  TimeChange change{.size = to_double(result.delta()),
                    .threshold = to_double(threshold),
                    .resolution = to_double(std::max(a.resolution, b.resolution))};
  if (const std::optional<double> margin = margin_of_change(a, b)) {
    const double width = *margin + to_double(a.resolution + b.resolution) / 2;
    change.margin = width;
    result.interval = {to_nanos(change.size - width), to_nanos(change.size + width)};
  }
  result.verdict = decide(change);
  if (result.verdict == Verdict::kUnsure) {
    result.verdict = in_noise.value_or(Verdict::kUnsure);
    result.is_noise_of_host = result.verdict == Verdict::kSame;
    result.is_noisy = !is_change(result.verdict);
  }
  const bool is_server = in_noise && a.kinds->serves;
  if (a.parts && b.parts && !is_server) {
    weigh_parts(*a.parts, *b.parts, threshold, in_noise.has_value(), result);
  }
  // A server's mix of steps, which is not its own, decides how much of a step is the profiler's.
  if (!is_server) weigh_profiler(a, b, options.threshold, result);
  result.arbitrary_cuts = !options.whole && !(a.has_steps && b.has_steps);
  result.damaged = a.doubtful || b.doubtful;
  if (!result.is_of_steps() || is_mistimed(a) || is_mistimed(b)) result.verdict = Verdict::kUnsure;
  weigh_left_out(a, b, threshold, result);
  if (may_be_from_warmup(a, b, result.verdict) || a.point_stride != b.point_stride) {
    result.verdict = Verdict::kUnsure;
  }
  return result;
}

}  // namespace

Verdict decide(const TimeChange& change) {
  const double size = std::abs(change.size);
  // Times that were rounded coarsely may be equal, and yet hide a change.
  const bool is_coarse = change.margin && change.resolution > std::max(change.threshold, size);
  if (!is_coarse && (size == 0 || size < change.threshold)) return Verdict::kSame;
  if (change.margin && size <= *change.margin) return Verdict::kUnsure;
  return change.size > 0 ? Verdict::kSlower : Verdict::kFaster;
}

std::optional<double> Judgement::ratio() const {
  return share(b, a);
}

std::string Judgement::remedy() const {
  return repeats == std::array<std::size_t, 2>{} ? "record more steps" : "run more repeats";
}

Judgement judge(const Timing& a, const Timing& b, const VerdictOptions& options) {
  return judge_steps(a, b, std::nullopt, options);
}

Judgement judge(const Job& a, const Job& b, const VerdictOptions& options) {
  Timing of_a = timing_of(a);
  Timing of_b = timing_of(b);
  return judge_by_kind(of_a, of_b, options);
}

Judgement judge_by_kind(Timing& a, Timing& b, const VerdictOptions& options) {
  // With less of a server's time in like steps, they say little of the whole.
  constexpr double kMinComparedShare = 0.2;
  std::optional<KindComparison> kinds;
  if (a.kinds != nullptr && b.kinds != nullptr) kinds = compare_kinds(*a.kinds, *b.kinds, options);
  if (!kinds) return judge(a, b, options);
  const std::array shifts{to_nanos(kinds->judged_a.value), to_nanos(kinds->judged_b.value)};
  shift_mean(a, shifts[0]);
  shift_mean(b, shifts[1]);
  // The repeats of a loop have one mix, so their means show its noise as they are.
  if (!kinds->matches.empty() && (kinds->serves || a.repeats + b.repeats == 0)) {
    a.noise = kinds->judged_a;
    b.noise = kinds->judged_b;
  }
  const Verdict in_noise = verdict_in_noise(*kinds, to_double(a.step), to_double(b.step), options);
  Judgement result = judge_steps(a, b, in_noise, options);
  result.shifts = shifts;
  // A host's noise may hide what the device's work shows.
  if (result.verdict == Verdict::kSame && kinds->has_device_moved && result.interval &&
      result.interval->length() / 2 > fraction_of(std::min(a.step, b.step), options.threshold)) {
    result.verdict = Verdict::kUnsure;
    result.is_noisy = true;
    result.is_noise_of_host = false;
  }
  result.lacks_like_steps = kinds->serves && kinds->compared_share < kMinComparedShare;
  // Prompts of other sizes may hide a slowdown, or the server may have cut them so itself.
  if (kinds->serves && kinds->lacks_like_prompts && kinds->b.has_prompts() &&
      result.verdict != Verdict::kSlower) {
    result.lacks_like_steps = true;
  }
  if (result.lacks_like_steps) result.verdict = Verdict::kUnsure;
  result.kinds = std::make_shared<const KindComparison>(std::move(*kinds));
  return result;
}

Verdict judge(const Figure& a, const Figure& b, const VerdictOptions& options) {
  return decide({.size = b.value - a.value,
                 .margin = margin_of_change(a, b),
                 .threshold = options.threshold * std::min(a.value, b.value)});
}

}  // namespace laptime
