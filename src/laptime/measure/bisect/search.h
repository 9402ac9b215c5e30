// Finds the fewest suspects that make a slowdown, from noisy times. It runs nothing itself.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/base/names.h"

namespace laptime {

/// Which suspects have their bad value, by position.
using Subset = std::set<std::size_t>;

/// Times by configuration, and the noise that they share.
class TrialTimes {
 public:
  /// Measures a configuration once. Nothing means that it failed to run.
  using Measure = std::function<std::optional<double>(const Subset&)>;

  explicit TrialTimes(Measure measure) : measure_(std::move(measure)) {}

  /// Measures until it has `count` times. False if the configuration fails twice in a row.
  bool gather(const Subset& subset, std::size_t count);
  [[nodiscard]] const std::vector<double>& of(const Subset& subset) const;
  /// The mean of logarithms, without times that lie far from the others.
  [[nodiscard]] double level(const Subset& subset) const;
  /// The standard deviation of a logarithm, pooled over all configurations.
  [[nodiscard]] double noise() const;
  /// Half the width of an interval for the difference of two levels, with this share in each tail.
  [[nodiscard]] double margin(const Subset& a, const Subset& b, double tail) const;

 private:
  [[nodiscard]] std::vector<double> logarithms(const Subset& subset) const;

  Measure measure_;
  std::map<Subset, std::vector<double>> times_;
  std::set<Subset> broken_;
};

struct SearchLimits {
  double threshold = kDefaultThreshold;  ///< Smaller changes are none.
  std::size_t max_repeats = 12;          ///< Of one configuration.
};

/// Whether `b` is slower than `a`. It measures them in turn until that is clear. Both must run.
Verdict contrast(TrialTimes& times, const Subset& a, const Subset& b, const SearchLimits& limits);

struct Culprits {
  Subset culprits;  ///< Together they make most of the slowdown, and none can be spared.
  bool confirmed = false;
  std::vector<Subset> others;  ///< Each of these makes most of it too, without the culprits.
};

/// `all` must be slower than no suspect at all.
Culprits find_culprits(TrialTimes& times, const Subset& all, const SearchLimits& limits);

}  // namespace laptime
