#include "laptime/analysis/verdict/noise.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// Among fewer steps, some shift would match by chance.
constexpr std::size_t kFewestStepsToShift = 20;
constexpr std::size_t kLargestShift = 1000;

/// Of the change from each of `a` to the one of `b` that is `shift` places on. Both have one size.
double paired_error(std::span<const double> a, std::span<const double> b, std::size_t shift) {
  std::vector<double> changes(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) changes[i] = b[(i + shift) % b.size()] - a[i];
  return *standard_error(changes);
}

}  // namespace

std::optional<double> noise_of_change(const Timing& a, const Timing& b, double enough) {
  const std::span<const double> first(a.samples);
  const std::span<const double> second(b.samples);
  const std::optional<double> in_a = standard_error(first);
  const std::optional<double> in_b = standard_error(second);
  if (!in_a || !in_b) return std::nullopt;
  double noise = std::hypot(*in_a, *in_b);
  if (a.repeats + b.repeats > 0) return noise;
  const std::size_t shared = std::min(first.size(), second.size());
  noise = std::min({noise, paired_error(first.first(shared), second.first(shared), 0),
                    paired_error(first.last(shared), second.last(shared), 0)});
  // Periodic work may fall on other steps, as it does in a run that was resumed.
  const std::size_t shifts = shared < kFewestStepsToShift ? 0 : std::min(shared, kLargestShift);
  for (std::size_t shift = 1; shift < shifts && noise > enough; ++shift) {
    noise = std::min(noise, paired_error(first.first(shared), second.first(shared), shift));
  }
  return noise;
}

}  // namespace laptime
