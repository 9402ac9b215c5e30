#include "laptime/analysis/verdict/verdict.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// Its time is not that of its steps: it is the host's alone, that of warm-up, or from bad data.
bool is_mistimed(const Timing& side) {
  return std::ranges::any_of(side.warnings, [](const Warning& warning) {
    return warning.code == "work-after-steps" || warning.code == "only-warm-up" ||
           warning.code == "corrupt-data";
  });
}

/// A verdict that the steps which were left out would overturn is unsure.
void weigh_left_out(const Timing& a, const Timing& b, Nanos threshold, Judgement& result) {
  result.hidden = hidden_time(a.coverage, to_double(a.step), b.coverage, to_double(b.step));
  if (result.verdict == Verdict::kUnsure) return;
  const HiddenTime in_a = hidden_time(b.coverage, to_double(b.step), a.coverage, to_double(a.step));
  if (result.verdict != Verdict::kSlower && to_nanos(result.hidden.change) > threshold) {
    result.with_left_out = to_nanos(result.hidden.change);
  } else if (result.verdict != Verdict::kFaster && to_nanos(in_a.change) > threshold) {
    result.with_left_out = -to_nanos(in_a.change);
  }
  if (result.with_left_out) result.verdict = Verdict::kUnsure;
}

}  // namespace

std::optional<double> Judgement::ratio() const {
  return share(b, a);
}

std::string Judgement::remedy() const {
  return repeats == std::array<std::size_t, 2>{} ? "record more steps" : "run more repeats";
}

Timing timing_of(const Job& job) {
  return {.step = job.ledger.step,
          .samples = job.repeats.empty() ? job.samples : job.repeats,
          .has_steps = job.has_steps(),
          .doubtful = job.doubtful(),
          .repeats = job.repeats.size(),
          .step_times = job.samples,
          .coverage = job.coverage,
          .warnings = job.profile.warnings};
}

Timing timing_of(const StepStatistics& steps) {
  return {.step = steps.step,
          .samples = steps.repeats.empty() ? steps.times() : steps.repeats,
          .has_steps = steps.log.has_steps,
          .doubtful = steps.log.doubtful,
          .resolution = steps.timed ? steps.log.resolution : 0ns,
          .repeats = steps.repeats.size(),
          .step_times = steps.times(),
          .coverage = steps.coverage,
          .warnings = steps.log.warnings};
}

Judgement judge(const Job& a, const Job& b, const VerdictOptions& options) {
  return judge(timing_of(a), timing_of(b), options);
}

Judgement judge(const Timing& a, const Timing& b, const VerdictOptions& options) {
  Judgement result{.a = a.step, .b = b.step};
  const Nanos delta = result.delta();
  if (const auto margin = welch_margin(a.samples, b.samples)) {
    const double width = *margin + to_double(a.resolution + b.resolution) / 2;
    result.interval = {to_nanos(to_double(delta) - width), to_nanos(to_double(delta) + width)};
  }
  result.repeats = {a.repeats, b.repeats};
  result.arbitrary_cuts = !options.whole && !(a.has_steps && b.has_steps);
  const Nanos threshold = to_nanos(options.threshold * to_double(std::min(result.a, result.b)));
  // Times that were rounded coarsely may be equal, and yet hide a change.
  const bool coarse =
      result.interval && std::max(a.resolution, b.resolution) > std::max(threshold, abs(delta));
  const bool small = !coarse && (delta == 0ns || abs(delta) < threshold);
  const bool noisy =
      result.interval && result.interval->start <= 0ns && result.interval->end >= 0ns;
  result.damaged = a.doubtful || b.doubtful;
  result.is_noisy = !small && noisy;
  if (result.arbitrary_cuts || result.damaged || result.is_noisy) {
    result.verdict = Verdict::kUnsure;
  } else if (small) {
    result.verdict = Verdict::kSame;
  } else {
    result.verdict = delta > 0ns ? Verdict::kSlower : Verdict::kFaster;
  }
  if (is_mistimed(a) || is_mistimed(b)) result.verdict = Verdict::kUnsure;
  weigh_left_out(a, b, threshold, result);
  return result;
}

}  // namespace laptime
