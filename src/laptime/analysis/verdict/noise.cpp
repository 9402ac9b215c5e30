#include "laptime/analysis/verdict/noise.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// Among fewer steps, some shift would match by chance.
constexpr std::size_t kMinStepsToShift = 20;
// Periodic work comes round sooner than this, and the search takes time.
constexpr std::size_t kMaxStepShift = 1000;

/// The standard error of the change from each of `a` to the one of `b` that is `shift` places on.
double paired_error(std::span<const double> a, std::span<const double> b, std::size_t shift) {
  CHECK(a.size() == b.size());
  std::vector<double> changes(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) changes[i] = b[(i + shift) % b.size()] - a[i];
  return standard_error(changes).value();
}

std::optional<double> joint_error(const Figure& a, const Figure& b) {
  if (!a.error || !b.error) return std::nullopt;
  return std::hypot(*a.error, *b.error);
}

}  // namespace

std::optional<double> margin_of_change(const Figure& a, const Figure& b) {
  if (!a.error || !b.error) return std::nullopt;
  return welch_margin(*a.error, a.count, *b.error, b.count);
}

std::optional<double> margin_of_change(const Timing& a, const Timing& b) {
  if (a.learned_noise && b.learned_noise) {
    return margin_of_change(*a.learned_noise, *b.learned_noise);
  }
  if (a.noise && b.noise) return margin_of_change(*a.noise, *b.noise);
  return welch_margin(a.samples, b.samples);
}

std::optional<double> noise_of_change(const Timing& a, const Timing& b, double enough) {
  if (a.learned_noise && b.learned_noise) return joint_error(*a.learned_noise, *b.learned_noise);
  if (a.noise && b.noise) return joint_error(*a.noise, *b.noise);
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
  const std::size_t shifts = shared < kMinStepsToShift ? 0 : std::min(shared, kMaxStepShift);
  for (std::size_t shift = 1; shift < shifts && noise > enough; ++shift) {
    noise = std::min(noise, paired_error(first.first(shared), second.first(shared), shift));
  }
  return noise;
}

}  // namespace laptime
