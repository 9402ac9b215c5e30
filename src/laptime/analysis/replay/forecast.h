// Predicts a job's step without the profiler, and after a change, by replaying its step graphs.
#pragma once

#include "laptime/analysis/replay/step_edit.h"

namespace laptime {

/// What would shorten a step most if it became a little quicker.
enum class Limit : std::uint8_t { kKernels, kCommunication, kCopies, kHost };

template <>
inline constexpr std::array kNames<Limit>{"kernels", "communication", "copies", "host"};

/// Returns why the job cannot be replayed, and what to record instead; or nothing if it can be.
std::optional<std::string> why_no_replay(const Job& job);

/// Returns nothing unless the job can be replayed.
std::optional<Estimate> predict_unprofiled_step(const Job& job);

/// It refers to the job, which must outlive it and be one that can be replayed.
class Forecaster {
 public:
  explicit Forecaster(const Job& job);

  /// Returns the best guess alone, which is quicker.
  [[nodiscard]] Nanos step(const Scenario& scenario, Variation variation = {}) const;
  [[nodiscard]] Estimate estimate(const Scenario& scenario) const;
  [[nodiscard]] Limit limit(const Scenario& scenario) const;

 private:
  /// Returns the mean of these lengths of the sampled steps, at the job's mix of steps.
  [[nodiscard]] double mean_of(const StepLengths& lengths) const;
  /// Corrects a mean of the sampled steps for how they differ from all steps.
  [[nodiscard]] double for_all_steps(double of_sample, const Scenario& scenario,
                                     const Variation& variation) const;
  void fit_to_trace();
  void fit_profiler_cost(Nanos measured);

  const Job& job_;
  const JoinedGraph& graph_;
  StepLengths weights_;
  double sampled_step_;  // as traced
  double profiler_ = 1;  // the multiple of the estimated cost that is taken out
  double misfit_ = 0;  // the share of the step by which a loop of the traced steps misses the trace
  double to_measured_ = 1;  // what is then left between the replay and a measured step
};

}  // namespace laptime
