#include "laptime/measure/bench/draws.h"

#include "laptime/base/statistics.h"

namespace laptime::bench {
namespace {

// A sampler sums in fp32, so it may keep tokens this far beyond top-p.
constexpr double kTopPTolerance = 1e-4;
// The chi-square approximation needs many draws in each bin, and ever more bins only weaken the
// test.
constexpr std::size_t kMinDrawsPerBin = 20;
constexpr std::size_t kMaxBins = 64;

}  // namespace

Nucleus::Nucleus(std::span<const double> logits, std::int64_t top_k, double top_p,
                 double temperature)
    : logits_(logits) {
  for (std::size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] > -HUGE_VAL) entries_.emplace_back(-logits[token], token);
  }
  if (top_k > 0 && top_k < std::ssize(entries_)) {
    std::nth_element(entries_.begin(), entries_.begin() + top_k - 1, entries_.end());
    const double last = entries_[static_cast<std::size_t>(top_k - 1)].first;
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first > last; });
  }
  std::ranges::sort(entries_);
  before_.push_back(0);
  for (const Entry& entry : entries_) {
    before_.push_back(before_.back() + std::exp((entries_[0].first - entry.first) / temperature));
  }
  const auto count_within = [&](double share) {
    return static_cast<std::size_t>(
        std::upper_bound(before_.begin(), before_.end() - 1, share * before_.back()) -
        before_.begin());
  };
  kept_ = count_within(top_p);
  allowed_ = count_within(top_p + kTopPTolerance);
}

std::optional<Nucleus::Place> Nucleus::place_of(double token, double jitter) const {
  if (!(token >= 0 && token < static_cast<double>(logits_.size()))) return std::nullopt;
  const auto index = static_cast<std::size_t>(token);
  const auto position_of = [&](std::size_t among_equals) {
    return static_cast<std::size_t>(
        std::ranges::lower_bound(entries_, Entry{-logits_[index], among_equals}) -
        entries_.begin());
  };
  const std::size_t first_equal = position_of(0);
  if (first_equal >= allowed_) return std::nullopt;
  const auto between = [&](std::size_t first, std::size_t last) {
    return std::lerp(before_[std::min(first, kept_)], before_[std::min(last, kept_)], jitter) /
           before_[kept_];
  };
  const std::size_t own = position_of(index);
  const std::size_t after_equals = position_of(logits_.size());
  const double exact = between(own, own + 1);
  double loose = exact;
  if (after_equals > kept_) loose = between(first_equal, after_equals);
  return Place{exact, loose, own < allowed_};
}

double uniformity_p_value(std::span<const double> places) {
  std::vector<double> counts(std::clamp<std::size_t>(places.size() / kMinDrawsPerBin, 2, kMaxBins));
  const auto bins = static_cast<double>(counts.size());
  for (const double place : places) {
    ++counts[static_cast<std::size_t>(std::min(place * bins, bins - 1))];
  }
  const double expected = static_cast<double>(places.size()) / bins;
  double statistic = 0;
  for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
  return chi_square_tail(statistic, bins - 1);
}

double mean_p_value(std::span<const double> places) {
  // The mean of N uniform numbers has a variance of 1 / (12 N).
  const double bias = mean(places).value_or(0.5) - 0.5;
  return chi_square_tail(12 * static_cast<double>(places.size()) * bias * bias, 1);
}

}  // namespace laptime::bench
