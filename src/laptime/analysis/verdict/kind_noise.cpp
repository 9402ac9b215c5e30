#include "laptime/analysis/verdict/kind_noise.h"

#include <cmath>
#include <limits>
#include <map>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

double scaled_squares(const FittedLine& line, std::span<const double> sizes,
                      std::span<const double> times) {
  double sum = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double deviation = times[i] - line.at(sizes[i]);
    sum += deviation * deviation / std::max({times[i], line.at(sizes[i]), 1.0});
  }
  return sum;
}

/// Returns the share by which a step's idle time usually varies. A kind with few steps may look
/// steadier than its host is.
double unsteadiness_of_host(const StepKinds& kinds) {
  double sum = 0;
  for (const GroupTimes& group : kinds.groups) sum += group.steps * group.idle_variation;
  return sum / kinds.steps();
}

}  // namespace

double KindNoise::Scatter::bound() const {
  constexpr double kTail = 0.025;
  const std::optional<double> factor = t_quantile(freedom, kTail);
  return factor ? *factor * std::sqrt(squares / freedom) : std::numeric_limits<double>::infinity();
}

KindNoise::KindNoise(const StepKinds& kinds) : kinds_(kinds), scatters_(1) {
  // With fewer steps, a group's own scatter says too little.
  constexpr std::size_t kMinOwnSteps = 3;
  std::map<std::string, std::vector<std::size_t>> families;
  for (std::size_t i = 0; i < kinds.groups.size(); ++i) {
    families[kinds.groups[i].kind.family].push_back(i);
  }
  scatter_of_.resize(kinds.groups.size());  // 0 is the whole run's
  for (const auto& [family, members] : families) {
    std::vector<double> sizes;
    std::vector<double> times;
    for (const std::size_t i : members) {
      std::ranges::copy(kinds.groups[i].sizes, std::back_inserter(sizes));
      std::ranges::copy(kinds.groups[i].times, std::back_inserter(times));
    }
    const std::optional<FittedLine> line = fit_line(sizes, times);
    const bool is_free = line && kinds.groups[members[0]].kind.unit != kRequestsUnit;
    Scatter within;
    std::vector<Scatter> own;
    for (const std::size_t i : members) {
      const GroupTimes& group = kinds.groups[i];
      const FittedLine level{mean(group.sizes).value(), mean(group.times).value(),
                             is_free ? line.value().slope : 0};
      own.push_back({scaled_squares(level, group.sizes, group.times),
                     static_cast<double>(group.times.size()) - 1});
      within = {within.squares + own.back().squares, within.freedom + own.back().freedom};
    }
    // Groups of single steps show their scatter only around the line through all of them. With very
    // few steps, that around their mean may be the better bound.
    if (is_free && 2 * within.freedom < static_cast<double>(times.size())) {
      const auto count = static_cast<double>(times.size());
      const Scatter around_line{scaled_squares(line.value(), sizes, times), count - 2};
      const Scatter around_mean{scaled_squares({0, line.value().mean_y, 0}, sizes, times),
                                count - 1};
      within = std::ranges::min(around_line, around_mean, {}, &Scatter::bound);
    }
    scatters_[0] = {scatters_[0].squares + within.squares, scatters_[0].freedom + within.freedom};
    const std::size_t shared = within.freedom + 1 >= kMinOwnSteps ? scatters_.size() : 0;
    scatters_.push_back(within);
    for (std::size_t k = 0; k < members.size(); ++k) {
      scatter_of_[members[k]] = own[k].freedom + 1 >= kMinOwnSteps ? scatters_.size() : shared;
      scatters_.push_back(own[k]);
    }
  }
}

/// A server's steps are so short that its host may keep one pace for many of them, and another in
/// the next run. Their idle times then do not average out as their number would suggest.
double KindNoise::drift_of_host(std::span<const double> weights) const {
  // Equal runs differ as if the pace changed about this often.
  constexpr double kPaceNs = 100e6;
  if (!kinds_.serves || kinds_.of_repeats) return 0;
  const double paces = std::max(kinds_.steps() * kinds_.mean_step() / kPaceNs, 1.0);
  const double unsteadiness = unsteadiness_of_host(kinds_);
  double error = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const GroupTimes& group = kinds_.groups[i];
    // Where the device waits for launches, the host's pace also sets the time in which it works.
    const double paced = std::min(group.time, (group.graph_launches > 0 ? 1 : 2) * group.idle());
    const double deviation = std::max(group.idle_deviation, unsteadiness * paced);
    const double in_scatter = std::pow(group.idle_deviation, 2) / group.steps;
    error += weights[i] * std::sqrt(std::max(deviation * deviation / paces - in_scatter, 0.0));
  }
  return error;
}

Figure KindNoise::of_sum(std::span<const double> weights, double guess) const {
  Figure sum;
  std::vector<double> variances(scatters_.size());
  double in_step = 0;  // the error if all groups move together, as they do between processes
  double repeats = 0;
  bool is_known = true;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const GroupTimes& group = kinds_.groups[i];
    const Scatter& scatter = scatters_[scatter_of_[i]];
    if (weights[i] == 0) continue;
    is_known = is_known && scatter.freedom > 0;
    const auto count = static_cast<double>(group.times.size());
    const double variance = weights[i] * weights[i] * group.time * scatter.squares /
                            std::max(scatter.freedom, 1.0) / count;
    variances[scatter_of_[i]] += variance;
    in_step += std::sqrt(variance);
    repeats = std::max(repeats, count);
  }
  if (!is_known || repeats == 0) return sum;
  // The degrees of freedom are Satterthwaite's.
  double variance = std::pow(guess, 2) + std::pow(drift_of_host(weights), 2);
  double fourth_powers = 0;
  for (std::size_t i = 0; i < variances.size(); ++i) {
    variance += variances[i];
    if (variances[i] > 0) fourth_powers += variances[i] * variances[i] / scatters_[i].freedom;
  }
  constexpr double kMaxFreedom = 1e6;  // as good as infinite
  sum.error = std::sqrt(variance);
  sum.count = 1 + kMaxFreedom;
  if (fourth_powers > 0) sum.count = 1 + std::min(variance * variance / fourth_powers, kMaxFreedom);
  if (kinds_.of_repeats) {
    sum = {.error = std::hypot(in_step, guess), .count = std::max(repeats, 2.0)};
  }
  return sum;
}

}  // namespace laptime
