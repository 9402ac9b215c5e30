// The noise of a weighted sum of a run's groups. Steps vary only within their own kind and size, so
// a prefill among decodes is no noise.
#pragma once

#include "laptime/model/run.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {

class KindNoise {
 public:
  explicit KindNoise(const StepKinds& kinds);

  /// Returns the sum of each group's mean times its weight. `guess` is a further standard error.
  /// The result has no error if the run has too few steps to show its noise.
  [[nodiscard]] Figure weighted_sum(std::span<const double> weights, double guess = 0) const;

 private:
  /// Steps' squared deviations, each over its step's length, as variance grows with that.
  struct Scatter {
    double squares = 0;
    double freedom = 0;
  };

  const StepKinds& kinds_;
  std::vector<Scatter> scatters_;
  std::vector<std::size_t> scatter_of_;  // by group; one with few steps shares its family's
};

}  // namespace laptime
