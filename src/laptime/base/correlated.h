// Intervals for samples whose neighbours are alike, as the latencies of requests in a queue are.
//
// The usual formulas take samples to be independent, and are then several times too narrow. Here
// the samples are cut into 20 consecutive batches, and only the batches are taken to be.
#pragma once

#include "laptime/base/statistics.h"

namespace laptime {

/// A 95% interval. An end is unknown if the samples are too few to place it.
struct PercentileInterval {
  std::optional<double> low;
  std::optional<double> high;
};

/// A distribution that keeps the order in which its samples came.
class OrderedSamples : public Distribution {
 public:
  OrderedSamples() = default;
  explicit OrderedSamples(std::vector<double> values)
      : Distribution(values), in_order_(std::move(values)) {}

  /// The batches show how far the share of samples below the percentile may be off, and the ends
  /// are the percentiles that far to each side (Woodruff's method).
  [[nodiscard]] PercentileInterval interval(double percent) const;

 private:
  /// Returns how many times the batches differ more, in the share of their samples that lie below
  /// that quantile, than independent samples would.
  [[nodiscard]] double error_inflation(double share, std::size_t batches) const;
  std::vector<double> in_order_;
};

/// Returns how many independent samples it takes to place both ends of a percentile's interval.
std::size_t min_samples_for(double percent);

/// The uncertainty in the logarithm of a ratio.
struct RatioNoise {
  double error = 0;   ///< The standard error.
  double margin = 0;  ///< Half the width of the 95% interval.
};

/// Returns the noise in the ratio of two series' percentiles, or of their means if no `percent` is
/// given. It draws the same batches from both, again and again (a paired bootstrap), so what they
/// share at a place, such as a burst of arrivals or a long prompt, is no noise. Each needs two
/// samples.
std::optional<RatioNoise> noise_of_ratio(std::span<const double> a, std::span<const double> b,
                                         std::optional<double> percent);

}  // namespace laptime
