#include "laptime/analysis/verdict/timing.h"

namespace laptime {
namespace {

// With counts of steps this close, even warm-up that is half of a run moves the means apart by less
// than the verdict's threshold.
constexpr double kMinShareOfEqualSteps = 0.95;

void lengthen(Timing& timing, Nanos more) {
  shift_mean(timing, more);
  timing.coverage.between -= to_double(more);
}

std::optional<UnprofiledShare> unprofiled_share(const Job& job) {
  const std::optional<Estimate> step = job.without_profiler();
  if (!step || step->time <= 0ns || job.ledger.step <= 0ns) return std::nullopt;
  return UnprofiledShare{to_double(step->time) / to_double(job.ledger.step),
                         to_double(step->high - step->low) / 2 / to_double(step->time)};
}

double total_time(const Timing& timing) {
  return to_double(timing.step) * timing.coverage.counted;
}

}  // namespace

Timing timing_of(const Job& job) {
  return {.step = job.ledger.step,
          .samples = job.repeats.empty() ? job.samples : job.repeats,
          .has_steps = job.has_steps(),
          .doubtful = job.doubtful(),
          .repeats = job.repeats.size(),
          .step_times = job.samples,
          .coverage = job.coverage,
          .warnings = job.profile.warnings,
          .kinds = &job.kinds,
          .parts = step_parts(job),
          .unprofiled = unprofiled_share(job)};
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
          .warnings = steps.log.warnings,
          .kinds = &steps.kinds,
          .is_whole_run = steps.log.is_whole_run,
          .point_stride = steps.log.setting.point_stride,
          .usual_between = steps.usual_between};
}

void add_time_between_steps(Timing& a, Timing& b, double threshold) {
  if (!a.usual_between || !b.usual_between) return;
  const Nanos in_a = *a.usual_between;
  const Nanos in_b = *b.usual_between;
  if (to_double(abs(in_b - in_a)) <= threshold * to_double(std::min(a.step, b.step))) return;
  lengthen(a, in_a);
  lengthen(b, in_b);
}

void shift_mean(Timing& timing, Nanos change) {
  timing.step += change;
  timing.coverage.slowest_rank += to_double(change);
  for (ExcludedStep& step : timing.coverage.left_out) step.time += to_double(change);
  for (double& sample : timing.samples) sample += to_double(change);
  for (double& time : timing.step_times) time += to_double(change);
}

bool has_more_warmup(const Timing& one, const Timing& other) {
  if (!one.is_whole_run || !other.is_whole_run) return one.is_whole_run;
  // A run that takes longer over fewer steps is slower, whatever warm-up both have.
  return one.coverage.counted < kMinShareOfEqualSteps * other.coverage.counted &&
         total_time(one) <= total_time(other);
}

}  // namespace laptime
