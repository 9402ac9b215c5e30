// Small pure functions over samples. With too little data they return nothing, never 0.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

std::optional<double> median(std::vector<double> values);
std::optional<double> mean(std::span<const double> values);
/// Returns the sample standard deviation, which divides by N - 1.
std::optional<double> standard_deviation(std::span<const double> values);
/// Returns the standard error of the mean.
std::optional<double> standard_error(std::span<const double> values);

/// A sorted set of samples. Without any, each of its statistics is unknown.
class Distribution {
 public:
  Distribution() = default;
  explicit Distribution(std::vector<double> values);

  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] std::optional<double> mean() const;
  /// Returns the population standard deviation, which divides by N.
  [[nodiscard]] std::optional<double> deviation() const;
  /// Interpolates linearly between the two nearest values. `percent` is from 0 to 100.
  [[nodiscard]] std::optional<double> percentile(double percent) const;

 private:
  std::vector<double> values_;  // in order
};

/// The median of some times and their median absolute deviation. Outliers move neither.
struct Spread {
  Nanos middle{};   ///< The lower median, so that it moves exactly as the times do.
  Nanos scatter{};  ///< The median distance from `middle`.
};

std::optional<Spread> spread(std::vector<Nanos> times);

/// The straight line that comes nearest to some points, by least squares.
struct FittedLine {
  double mean_x = 0;
  double mean_y = 0;
  double slope = 0;

  [[nodiscard]] double at(double x) const { return mean_y + slope * (x - mean_x); }
};

/// Returns nothing unless `x` has two different values.
std::optional<FittedLine> fit_line(std::span<const double> x, std::span<const double> y);

/// Returns the value that Student's t exceeds with probability `tail`; or nothing, unless the
/// degrees of `freedom` are positive.
std::optional<double> t_quantile(double freedom, double tail);

/// Returns the probability that a chi-square variable with these degrees of `freedom` exceeds
/// `value`.
double chi_square_tail(double value, double freedom);

/// Returns half the width of Welch's 95% interval for the difference of two means. Each side needs
/// two samples.
std::optional<double> welch_margin(std::span<const double> a, std::span<const double> b);
/// The same, from each side's standard error and count of samples.
double welch_margin(double error_a, double count_a, double error_b, double count_b);

/// Returns whether each point is on the Pareto front: no other is at least as high in both figures,
/// and higher in one. Figures within `tolerance`, a fraction, count as equal.
std::vector<bool> on_pareto_front(std::span<const std::array<double, 2>> points, double tolerance);

/// Rounds by the largest remainder method. It divides each weight by `divisor`, then rounds up
/// those with the largest remainders (the first, among equals) until the results sum to `total` or
/// no remainder is left.
std::vector<Nanos> apportion(std::span<const Int128> weights, Int128 divisor, Nanos total);

}  // namespace laptime
