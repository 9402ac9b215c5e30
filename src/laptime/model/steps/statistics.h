// How fast a run's steps went, once warm-up is left out.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

struct Sample {
  std::int64_t step = 0;
  double time = 0;
  double covers = 1;  ///< How many steps its time is the mean of.
};

struct Spike {
  std::int64_t step = 0;
  Nanos time{};
  Nanos excess{};  ///< Over the steps around it, summed over all the steps that it covers.
};

struct Drift {
  Nanos early{};
  Nanos late{};
  std::optional<std::int64_t> since;  ///< The step at which it changed, if it did so at once.
};

/// Means are over steady steps, and then over ranks. Rates are for each device.
struct StepStatistics {
  StepLog log;  ///< With each step's use.
  std::optional<std::string> stage;
  /// False for a log of rates alone. Its times are then those of 1,000 tokens.
  bool timed = true;

  Nanos step{};
  std::map<int, Nanos> by_rank;
  std::vector<Sample> samples;
  Nanos median{};
  Nanos shortest{};
  Nanos longest{};
  Nanos p95{};
  std::optional<double> variation;  ///< The standard deviation over the mean.

  std::optional<Nanos> warmup_excess;  ///< What the warm-up took beyond as many steady steps.
  std::vector<Spike> spikes;
  std::optional<Drift> drift;

  std::optional<double> tflops;
  std::optional<double> tokens_per_second;
  std::optional<double> mfu;
  std::optional<double> peak_tflops;  ///< Only if `mfu` was worked out from it.
  std::optional<double> peak_bytes;
  std::optional<Nanos> between;        ///< From the end of one step to the start of the next.
  std::optional<Nanos> usual_between;  ///< Its median, which checkpoints do not move.
  std::map<std::string, Nanos> stages;
  /// If `step` is a mean over several processes, the step of each.
  std::vector<double> repeats;
  Coverage coverage;

  [[nodiscard]] std::vector<double> times() const;
  /// A time of this run, if it is a time of steps.
  [[nodiscard]] std::optional<Nanos> if_timed(std::optional<Nanos> time) const {
    return timed ? time : std::nullopt;
  }
  /// A figure of how its steps vary, if they have times of their own.
  [[nodiscard]] std::optional<Nanos> if_spread_known(Nanos time) const {
    return log.is_whole_run ? std::nullopt : if_timed(time);
  }
  [[nodiscard]] std::optional<double> tflops_per_step() const;
};

}  // namespace laptime
