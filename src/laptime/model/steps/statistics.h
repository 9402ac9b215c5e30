// How fast a run's steps went, once warm-up is left out.
#pragma once

#include "laptime/model/steps/kinds.h"
#include "laptime/model/steps/log.h"

namespace laptime {

/// The time of one steady step, in nanoseconds.
struct StepSample {
  std::int64_t step = 0;
  double time = 0;
  double covers = 1;  ///< How many steps its time is the mean of.
  std::string kind = kPlainStep;
};

/// A step that took much longer than the steps around it.
struct Spike {
  std::int64_t step = 0;
  Nanos time{};
  Nanos excess{};  ///< Its time beyond theirs, summed over all the steps that it covers.
};

/// A lasting change of the step time within a run.
struct Drift {
  Nanos early{};
  Nanos late{};
  std::optional<std::int64_t> since;  ///< The step at which it changed, if it did so at once.
};

/// Means are over steady steps, and then over ranks. Rates are for each device.
struct StepStatistics {
  StepLog log;  ///< The log, with the use of each step filled in.
  std::optional<std::string> stage;
  /// False for a log of rates alone. Its times are then those of 1,000 tokens.
  bool timed = true;

  Nanos step{};
  std::map<int, Nanos> by_rank;
  std::vector<StepSample> samples;
  Nanos median{};
  Nanos shortest{};
  Nanos longest{};
  Nanos p95{};
  std::optional<double> variation;  ///< The standard deviation over the mean.

  std::optional<Nanos> warmup_excess;  ///< What the warm-up took beyond as many steady steps.
  StepKinds kinds;
  std::vector<Spike> spikes;
  std::optional<Drift> drift;

  std::optional<double> tflops;
  std::optional<double> tokens_per_second;
  std::optional<double> mfu;
  std::optional<double> peak_tflops;  ///< Only if `mfu` was worked out from it.
  std::optional<double> peak_bytes;
  std::optional<Nanos> between;  ///< From the end of one step to the start of the next.
  /// The median of that gap, which checkpoints do not move.
  std::optional<Nanos> usual_between;
  std::map<std::string, Nanos> stages;
  /// If `step` is a mean over several processes, the step of each.
  std::vector<double> repeats;
  Coverage coverage;

  [[nodiscard]] std::vector<double> times() const;
  /// Returns `time`, unless the log has only rates, and so no real times.
  [[nodiscard]] std::optional<Nanos> if_timed(std::optional<Nanos> time) const {
    if (!timed) return std::nullopt;
    return time;
  }
  /// Returns `time`, a measure of how the steps vary, unless they have no times of their own.
  [[nodiscard]] std::optional<Nanos> if_spread_known(Nanos time) const {
    if (log.is_whole_run) return std::nullopt;
    return if_timed(time);
  }
  /// Whether too few steps ran without the profiler for the others to be left out.
  [[nodiscard]] bool counts_profiled_steps() const;
  [[nodiscard]] std::optional<double> tflops_per_step() const;
};

}  // namespace laptime
