#include "laptime/base/correlated.h"

#include <algorithm>
#include <cmath>

namespace laptime {
namespace {

// More batches would be shorter than a queue's memory, and fewer would say little of their spread.
constexpr std::size_t kBatchCount = 20;
constexpr double kIntervalTail = 0.025;

std::span<const double> nth_batch(std::span<const double> samples, std::size_t n,
                                  std::size_t batches) {
  const std::size_t start = n * samples.size() / batches;
  return samples.subspan(start, (n + 1) * samples.size() / batches - start);
}

double errors_in_margin(std::size_t batches) {
  return t_quantile(static_cast<double>(batches) - 1, kIntervalTail).value();
}

double statistic_without(std::span<const double> samples, std::span<const double> left_out,
                         std::optional<double> percent) {
  std::vector<double> rest(samples.data(), left_out.data());
  rest.insert(rest.end(), left_out.data() + left_out.size(), samples.data() + samples.size());
  if (!percent) return mean(rest).value();
  return Distribution(std::move(rest)).percentile(*percent).value();
}

}  // namespace

PercentileInterval OrderedSamples::interval(double percent) const {
  const std::size_t batches = std::min(kBatchCount, in_order_.size());
  if (batches < 2) return {};
  const double value = percentile(percent).value();
  std::vector<double> shares;
  for (std::size_t n = 0; n < batches; ++n) {
    const std::span<const double> batch = nth_batch(in_order_, n, batches);
    const auto below = std::ranges::count_if(batch, [&](double sample) { return sample <= value; });
    shares.push_back(static_cast<double>(below) / static_cast<double>(batch.size()));
  }
  const double share = percent / 100;
  const double if_independent =
      std::sqrt(share * (1 - share) / static_cast<double>(in_order_.size()));
  const double reach =
      100 * errors_in_margin(batches) * std::max(standard_error(shares).value(), if_independent);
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
  std::vector<double> log_ratios;
  for (std::size_t n = 0; n < batches; ++n) {
    const double of_a = statistic_without(a, nth_batch(a, n, batches), percent);
    const double of_b = statistic_without(b, nth_batch(b, n, batches), percent);
    if (!(of_a > 0 && of_b > 0)) return std::nullopt;
    log_ratios.push_back(std::log(of_b / of_a));
  }
  const double error = static_cast<double>(batches - 1) * standard_error(log_ratios).value();
  return RatioNoise{error, errors_in_margin(batches) * error};
}

}  // namespace laptime
