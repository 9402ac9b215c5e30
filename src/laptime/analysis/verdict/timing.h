// What the verdict and the gate need to know of a run's steps, be they traced or logged.
#pragma once

#include <array>

#include "laptime/analysis/verdict/step_parts.h"
#include "laptime/model/job.h"
#include "laptime/model/run.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

/// With one of these warnings, a mean is not that of the steps: it is the host's time alone, or
/// from bad data, or of warm-up. The verdict is then unsure, and the gate fails.
constexpr std::array kMistimingWarnings{"work-after-steps", "corrupt-data", "only-warm-up"};

/// The share of a traced step that would be left without the profiler.
struct UnprofiledShare {
  double share = 1;
  double error = 0;  ///< Half the width of its interval, as a share of it; 0 if it was measured.
};

/// Times are in nanoseconds.
struct Timing {
  Nanos step{};
  std::vector<double> samples;     ///< What `step` is the mean of: steps, or else repeats.
  bool has_steps = true;           ///< False if its one step is merely its whole capture.
  bool doubtful = false;           ///< It has no whole step.
  Nanos resolution{};              ///< Of the samples, if they were rounded.
  std::size_t repeats = 0;         ///< Not 0 if the samples are of processes, and not of steps.
  std::vector<double> step_times;  ///< The counted ones, in order; of one repeat.
  Coverage coverage;
  Warnings warnings;
  const StepKinds* kinds = nullptr;  ///< It points into the run.
  /// If the samples are of several kinds or sizes: the noise of `step`, which they do not show.
  std::optional<Figure> noise;
  /// The noise of `step` between processes, if a history has shown it. It outranks any other.
  std::optional<Figure> learned_noise;
  std::optional<StepParts> parts;             ///< Only a trace has these.
  std::optional<UnprofiledShare> unprofiled;  ///< Only a trace has it.
  // Only logs have these. They are described in StepLog and StepStatistics.
  bool is_whole_run = false;
  std::optional<double> point_stride;
  std::optional<Nanos> usual_between;
};

Timing timing_of(const Job& job);
Timing timing_of(const StepStatistics& steps);

/// A slower data loader shows only between steps. So where that time differs by more than
/// `threshold` of a step, this adds it to the steps of both. Where it does not, it would only blur.
void add_time_between_steps(Timing& a, Timing& b, double threshold);

/// Moves the mean step, and all that is held against it, to that of another mix of steps.
void shift_mean(Timing& timing, Nanos change);

/// Whether more of `one`'s mean may be warm-up than of `other`'s. A mean over a whole run includes
/// it, and the fewer its steps, the more it weighs.
bool has_more_warmup(const Timing& one, const Timing& other);

}  // namespace laptime
