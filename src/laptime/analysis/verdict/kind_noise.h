// The noise of a weighted sum of a run's groups. Steps vary only within their own kind and size, so
// a prefill among decodes is no noise.
#pragma once

#include "laptime/model/run.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {

class KindNoise {
 public:
  explicit KindNoise(const StepKinds& kinds);

  /// Returns the standard error of the sum of each group's mean times its weight, with a `count`
  /// for its degrees of freedom, and no value. `guess` is a further standard error. There is no
  /// error if the run has too few steps to show its noise.
  [[nodiscard]] Figure of_sum(std::span<const double> weights, double guess = 0) const;

 private:
  [[nodiscard]] double drift_of_host(std::span<const double> weights) const;

  /// Steps' squared deviations, each over its step's length, as variance grows with that.
  struct Scatter {
    double squares = 0;
    double freedom = 0;

    /// Goes as the width of the intervals that it gives.
    [[nodiscard]] double bound() const;
  };

  const StepKinds& kinds_;
  std::vector<Scatter> scatters_;
  std::vector<std::size_t> scatter_of_;  // by group; one with few steps shares its family's
};

}  // namespace laptime
