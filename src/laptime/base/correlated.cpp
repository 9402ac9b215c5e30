#include "laptime/base/correlated.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace laptime {
namespace {

// More batches would be shorter than a queue's memory, and fewer would say little of their spread.
constexpr std::size_t kBatchCount = 20;
constexpr double kIntervalTail = 0.025;
// A percentile's samples are taken to be as correlated as those in a tail this many times as wide.
constexpr double kTailWidening = 5;
// These give a standard error to within about 4%.
constexpr int kResamples = 300;

std::span<const double> nth_batch(std::span<const double> samples, std::size_t n,
                                  std::size_t batches) {
  const std::size_t start = n * samples.size() / batches;
  return samples.subspan(start, (n + 1) * samples.size() / batches - start);
}

/// Returns the standard error of a share among independent samples.
double independent_error(double share, std::size_t samples) {
  return std::sqrt(share * (1 - share) / static_cast<double>(samples));
}

double errors_in_margin(std::size_t batches) {
  return t_quantile(static_cast<double>(batches) - 1, kIntervalTail).value();
}

/// Samples in batches, of which a resample takes each some number of times.
class BatchedSamples {
 public:
  BatchedSamples(std::span<const double> samples, std::size_t batches) {
    for (std::size_t n = 0; n < batches; ++n) {
      const std::span<const double> batch = nth_batch(samples, n, batches);
      sizes_.push_back(static_cast<double>(batch.size()));
      sums_.push_back(std::reduce(batch.begin(), batch.end()));
      for (const double sample : batch) largest_first_.emplace_back(sample, n);
    }
    std::ranges::sort(largest_first_, std::greater());
  }

  /// Returns the resample's percentile, or else its mean.
  [[nodiscard]] double statistic(const std::vector<double>& draws,
                                 std::optional<double> percent) const {
    const double size = std::inner_product(draws.begin(), draws.end(), sizes_.begin(), 0.0);
    if (!percent) return std::inner_product(draws.begin(), draws.end(), sums_.begin(), 0.0) / size;
    double above = (size - 1) * (1 - *percent / 100);
    for (const auto& [sample, batch] : largest_first_) {
      above -= draws[batch];
      if (above < 0) return sample;
    }
    return largest_first_.back().first;
  }

 private:
  std::vector<double> sizes_;
  std::vector<double> sums_;
  std::vector<std::pair<double, std::size_t>> largest_first_;  // each with its batch
};

}  // namespace

double OrderedSamples::error_inflation(double share, std::size_t batches) const {
  const double value = percentile(100 * share).value();
  std::vector<double> shares;
  for (std::size_t n = 0; n < batches; ++n) {
    const std::span<const double> batch = nth_batch(in_order_, n, batches);
    const auto below = std::ranges::count_if(batch, [&](double sample) { return sample <= value; });
    shares.push_back(static_cast<double>(below) / static_cast<double>(batch.size()));
  }
  return standard_error(shares).value() / independent_error(share, in_order_.size());
}

PercentileInterval OrderedSamples::interval(double percent) const {
  const std::size_t batches = std::min(kBatchCount, in_order_.size());
  if (batches < 2 || percent <= 0 || percent >= 100) return {};
  const double share = percent / 100;
  // A run that happened to have no large burst shows too little of that in its far tail.
  const double tail = std::min(share, 1 - share);
  const double nearer =
      share + std::copysign(std::min(kTailWidening * tail, 0.5) - tail, 0.5 - share);
  const double inflation =
      std::max({1.0, error_inflation(share, batches), error_inflation(nearer, batches)});
  const double reach =
      100 * errors_in_margin(batches) * inflation * independent_error(share, in_order_.size());
  PercentileInterval result;
  if (percent - reach > 0) result.low = percentile(percent - reach);
  if (percent + reach < 100) result.high = percentile(percent + reach);
  return result;
}

std::size_t min_samples_for(double percent) {
  const double tail = std::min(percent, 100 - percent) / 100;
  return static_cast<std::size_t>(std::pow(errors_in_margin(kBatchCount), 2) * (1 - tail) / tail) +
         1;
}

std::optional<RatioNoise> noise_of_ratio(std::span<const double> a, std::span<const double> b,
                                         std::optional<double> percent) {
  const std::size_t batches = std::min({kBatchCount, a.size(), b.size()});
  if (batches < 2) return std::nullopt;
  const BatchedSamples batches_a(a, batches);
  const BatchedSamples batches_b(b, batches);
  std::mt19937 random(batches);  // so that the same runs always get the same verdict
  std::vector<double> log_ratios;
  for (int i = 0; i < kResamples; ++i) {
    std::vector<double> draws(batches);
    // Drawing one fewer than there are keeps the spread from being too small.
    for (std::size_t n = 1; n < batches; ++n) ++draws[random() % batches];
    const double of_a = batches_a.statistic(draws, percent);
    const double of_b = batches_b.statistic(draws, percent);
    if (!(of_a > 0 && of_b > 0)) return std::nullopt;
    log_ratios.push_back(std::log(of_b / of_a));
  }
  const double error = standard_deviation(log_ratios).value();
  return RatioNoise{error, errors_in_margin(batches) * error};
}

}  // namespace laptime
