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

/// Fewer times than this show neither the noise nor an outlier.
constexpr std::size_t kFirstRepeats = 3;
/// The share in each tail of an interval. A search looks after every pair of runs, so each look
/// must be stricter than the usual 95%.
constexpr double kUsualTail = 0.025;
constexpr double kTailOfEachLook = 0.002;

/// Times by configuration, and the noise that they share.
class TrialTimes {
 public:
  /// Measures a configuration once. Nothing means that it failed to run.
  using Measure = std::function<std::optional<double>(const Subset&)>;

  explicit TrialTimes(Measure measure) : measure_(std::move(measure)) {}

  /// Measures until it has `count` times. False if the configuration fails twice in a row.
  bool gather(const Subset& subset, std::size_t count);
  [[nodiscard]] const std::vector<double>& of(const Subset& subset) const;
  [[nodiscard]] bool is_broken(const Subset& subset) const { return broken_.contains(subset); }
  /// Of its times from the `first` on, without those that lie far from the others.
  [[nodiscard]] std::vector<double> logarithms(const Subset& subset, std::size_t first = 0) const;
  /// The mean of those.
  [[nodiscard]] double level(const Subset& subset, std::size_t first = 0) const;
  /// The standard deviation of a logarithm, pooled over all configurations.
  [[nodiscard]] double noise() const;
  /// Half the width of an interval for the difference of two levels, with this share in each tail.
  [[nodiscard]] double margin(const Subset& a, const Subset& b, double tail) const;
  /// The same, for levels of so many times.
  [[nodiscard]] double margin_of_counts(std::size_t a, std::size_t b, double tail) const;

 private:
  Measure measure_;
  std::map<Subset, std::vector<double>> times_;
  std::set<Subset> broken_;
};

struct SearchLimits {
  double threshold = kDefaultThreshold;  ///< Smaller changes are none.
  std::size_t max_repeats = 12;          ///< Of one configuration.

  /// Once a slowdown is certain, it may be made of parts that are each under the threshold.
  [[nodiscard]] SearchLimits for_parts() const { return {threshold / 2, max_repeats}; }
};

/// Whether `b` is slower than `a`. It measures them in turn until that is clear. Both must run.
Verdict contrast(TrialTimes& times, const Subset& a, const Subset& b, const SearchLimits& limits);

/// The same by new times alone. The old ones led to this pair, and may be of a busier moment.
Verdict contrast_afresh(TrialTimes& times, const Subset& a, const Subset& b,
                        const SearchLimits& limits);

/// Whether the times so far make a contrast worth its runs.
bool seem_to_differ(const TrialTimes& times, const Subset& a, const Subset& b,
                    const SearchLimits& limits);

struct Culprits {
  Subset culprits;  ///< Together they make most of the slowdown, and none can be spared.
  bool confirmed = false;
  std::vector<Subset> others;  ///< Each of these makes most of it too, without the culprits.
};

/// `all` must be slower than `known`, a part of it, which every configuration then has.
Culprits find_culprits(TrialTimes& times, const Subset& all, const SearchLimits& limits,
                       const Subset& known = {});

}  // namespace laptime
