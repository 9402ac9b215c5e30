#include "laptime/base/statistics.h"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "laptime/base/check.h"

namespace laptime {

std::optional<double> median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

std::optional<double> mean(std::span<const double> values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> standard_deviation(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  const double centre = mean(values).value();
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::optional<double> standard_error(std::span<const double> values) {
  const std::optional<double> deviation = standard_deviation(values);
  if (!deviation) return std::nullopt;
  return *deviation / std::sqrt(static_cast<double>(values.size()));
}

Distribution::Distribution(std::vector<double> values) : values_(std::move(values)) {
  std::ranges::sort(values_);
}

std::optional<double> Distribution::mean() const {
  return laptime::mean(values_);
}

std::optional<double> Distribution::deviation() const {
  if (empty()) return std::nullopt;
  const auto count = static_cast<double>(values_.size());
  return standard_deviation(values_).value_or(0) * std::sqrt((count - 1) / count);
}

std::optional<double> Distribution::percentile(double percent) const {
  CHECK(percent >= 0 && percent <= 100);
  if (empty()) return std::nullopt;
  const double place = static_cast<double>(values_.size() - 1) * percent / 100;
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values_[below], values_[std::min(below + 1, values_.size() - 1)],
                   place - std::floor(place));
}

std::optional<Spread> spread(std::vector<Nanos> times) {
  if (times.empty()) return std::nullopt;
  const auto nth_smallest = [&](std::size_t position) {
    std::ranges::nth_element(times, times.begin() + static_cast<std::ptrdiff_t>(position));
    return times[position];
  };
  const Nanos middle = nth_smallest((times.size() - 1) / 2);
  for (Nanos& time : times) time = abs(time - middle);
  return Spread{middle, nth_smallest(times.size() / 2)};
}

std::optional<FittedLine> fit_line(std::span<const double> x, std::span<const double> y) {
  CHECK(x.size() == y.size());
  if (std::ranges::adjacent_find(x, std::not_equal_to()) == x.end()) return std::nullopt;
  FittedLine line{mean(x).value(), mean(y).value()};
  double squares = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    squares += (x[i] - line.mean_x) * (x[i] - line.mean_x);
    line.slope += (x[i] - line.mean_x) * (y[i] - line.mean_y);
  }
  if (squares == 0) return std::nullopt;
  line.slope /= squares;
  return line;
}

std::optional<double> t_quantile(double freedom, double tail) {
  if (freedom <= 0) return std::nullopt;
  return quantile(complement(boost::math::students_t(freedom), tail));
}

double chi_square_tail(double value, double freedom) {
  return boost::math::gamma_q(freedom / 2, value / 2);
}

std::optional<double> welch_margin(std::span<const double> a, std::span<const double> b) {
  const std::optional<double> error_a = standard_error(a);
  const std::optional<double> error_b = standard_error(b);
  if (!error_a || !error_b) return std::nullopt;
  return welch_margin(*error_a, static_cast<double>(a.size()), *error_b,
                      static_cast<double>(b.size()));
}

double welch_margin(double error_a, double count_a, double error_b, double count_b) {
  const double variance_a = error_a * error_a;
  const double variance_b = error_b * error_b;
  const double variance = variance_a + variance_b;
  if (variance == 0) return 0;
  const double freedom =
      variance * variance /
      (variance_a * variance_a / (count_a - 1) + variance_b * variance_b / (count_b - 1));
  constexpr double kTail = 0.025;  // on each side of a 95% interval
  return t_quantile(freedom, kTail).value_or(0) * std::sqrt(variance);
}

std::vector<bool> on_pareto_front(std::span<const std::array<double, 2>> points, double tolerance) {
  using Point = std::array<double, 2>;
  const auto is_higher_in_one = [&](const Point& a, const Point& b) {
    return a[0] > b[0] * (1 + tolerance) || a[1] > b[1] * (1 + tolerance);
  };
  std::vector<bool> on_front;
  for (const Point& point : points) {
    on_front.push_back(std::ranges::none_of(points, [&](const Point& other) {
      return is_higher_in_one(other, point) && !is_higher_in_one(point, other);
    }));
  }
  return on_front;
}

std::vector<Nanos> apportion(std::span<const Int128> weights, Int128 divisor, Nanos total) {
  CHECK(divisor > 0);
  std::vector<Nanos> shares;
  std::vector<std::pair<Int128, std::size_t>> remainders;  // negated, so the largest sorts first
  for (const Int128 weight : weights) {
    if (weight % divisor != 0) remainders.emplace_back(-(weight % divisor), shares.size());
    shares.emplace_back(static_cast<Nanos::rep>(weight / divisor));
    total -= shares.back();
  }
  std::sort(remainders.begin(), remainders.end());
  for (const auto& [remainder, position] : remainders) {
    if (total <= 0ns) break;
    shares[position] += 1ns;
    total -= 1ns;
  }
  return shares;
}

}  // namespace laptime
