#include "laptime/measure/bisect/search.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// Processes vary by at least this much, however well a few of them happen to agree.
constexpr double kMinNoise = 0.01;
// A time is an outlier if its logarithm is above the median by this much, and by so many times the
// median distance, which is four standard deviations.
constexpr double kMinOutlierDistance = 0.25;
constexpr double kOutlierDistances = 6;
// The logarithm of the odds at which a sequential test stops: about 150 to 1.
constexpr double kEnoughEvidence = 5;
// Each further attempt, and each further cause, costs a whole search.
constexpr std::size_t kMaxAttempts = 3;
constexpr std::size_t kMaxOtherCauses = 3;

Subset joined(Subset subset, std::span<const std::size_t> more) {
  subset.insert(more.begin(), more.end());
  return subset;
}

Subset without(Subset subset, const Subset& some) {
  std::erase_if(subset, [&](std::size_t suspect) { return some.contains(suspect); });
  return subset;
}

class CulpritSearch {
 public:
  CulpritSearch(TrialTimes& times, const Subset& all, const Subset& known,
                const SearchLimits& limits)
      : trial_times_(times), all_(all), known_(known), limits_(limits) {}

  /// A wrong turn, which one disturbed run can cause, shows at the end. It then begins again, and
  /// trusts each time less.
  std::pair<Subset, bool> confirmed_among(const Subset& suspects) {
    Subset found;
    for (std::size_t least = 1; least <= kMaxAttempts; ++least) {
      found = search({suspects.begin(), suspects.end()}, least);
      if (is_slow(found, least + 2) != true) continue;
      for (const std::size_t suspect : Subset(found)) {
        if (is_slow(without(found, {suspect}), least + 1) == true) found.erase(suspect);
      }
      return {found, true};
    }
    return {found, false};
  }

  /// Wald's test of "as slow as bad" against "at most half way there". Nothing if it does not run.
  std::optional<bool> is_slow(Subset subset, std::size_t least) {
    subset.insert(known_.begin(), known_.end());
    if (subset == known_ || subset == all_) return subset == all_;
    for (std::size_t count = std::max(least, trial_times_.of(subset).size());; ++count) {
      if (!trial_times_.gather(subset, count)) return std::nullopt;
      const double good = trial_times_.level(known_);
      const double bad = trial_times_.level(all_);
      const double half = std::log((std::exp(good) + std::exp(bad)) / 2);
      // Where noise would hide a half, only all or nothing can be told.
      const double low = bad - half > 2 * trial_times_.noise() ? half : good;
      const double lead = trial_times_.level(subset) - (low + bad) / 2;
      const double evidence =
          static_cast<double>(count) * (bad - low) * lead / std::pow(trial_times_.noise(), 2);
      if (std::abs(evidence) > kEnoughEvidence || count >= limits_.max_repeats) return lead > 0;
    }
  }

 private:
  /// Finds the shortest prefix that is slow beside those found so far. Its last suspect is needed,
  /// and any others that are lie before it.
  Subset search(std::vector<std::size_t> suspects, std::size_t least) {
    Subset found;
    while (!suspects.empty() && is_slow(found, least) != true) {
      const auto [fast, slow] = narrow(found, suspects, least);
      found = joined(found, std::span(suspects).subspan(fast, slow - fast));
      suspects.resize(fast);
    }
    return found;
  }

  /// Two lengths of prefix, one fast and one slow, between which none runs.
  std::pair<std::size_t, std::size_t> narrow(const Subset& found,
                                             std::span<const std::size_t> suspects,
                                             std::size_t least) {
    std::size_t fast = 0;
    std::size_t slow = suspects.size();
    for (std::size_t tries = 0; tries + 1 < slow - fast;) {
      // Settings that only run together are not cut apart: it tries ever further from the middle.
      const std::size_t middle = (fast + slow) / 2;
      const std::size_t length = tries % 2 == 1 ? middle + (tries + 1) / 2 : middle - tries / 2;
      const std::optional<bool> was_slow = is_slow(joined(found, suspects.first(length)), least);
      if (!was_slow) {
        ++tries;
        continue;
      }
      if (*was_slow) {
        slow = length;
      } else {
        fast = length;
      }
      tries = 0;
    }
    return {fast, slow};
  }

  TrialTimes& trial_times_;
  const Subset& all_;
  const Subset& known_;
  const SearchLimits& limits_;
};

/// Uses each side's times from these positions on.
Verdict contrast_from(TrialTimes& times, const Subset& a, std::size_t first_a, const Subset& b,
                      std::size_t first_b, const SearchLimits& limits) {
  const double threshold = std::log1p(limits.threshold);
  for (std::size_t count = 1;; ++count) {
    if (!times.gather(a, first_a + count) || !times.gather(b, first_b + count)) {
      return Verdict::kUnsure;
    }
    if (count < std::min(kFirstRepeats, limits.max_repeats)) continue;
    const auto margin = [&](double tail) {
      return times.margin_of_counts(times.of(a).size() - first_a, times.of(b).size() - first_b,
                                    tail);
    };
    TimeChange change{.size = times.level(b, first_b) - times.level(a, first_a),
                      .margin = margin(kTailOfEachLook),
                      .threshold = threshold};
    const Verdict verdict = decide(change);
    if (is_change(verdict)) return verdict;
    if (std::abs(change.size) + margin(kUsualTail) < threshold) return Verdict::kSame;
    if (count >= limits.max_repeats) {
      // No search could find a change that so many repeats leave within the noise.
      change.threshold = std::max(threshold, margin(kUsualTail));
      return decide(change);
    }
  }
}

}  // namespace

bool TrialTimes::gather(const Subset& subset, std::size_t count) {
  while (!broken_.contains(subset) && of(subset).size() < count) {
    std::optional<double> time = measure_(subset);
    if (!time) time = measure_(subset);  // one failure may be chance
    if (time) {
      times_[subset].push_back(std::max(*time, 1.0));
    } else {
      broken_.insert(subset);
    }
  }
  return !broken_.contains(subset);
}

const std::vector<double>& TrialTimes::of(const Subset& subset) const {
  static const std::vector<double> none;
  const auto found = times_.find(subset);
  return found == times_.end() ? none : found->second;
}

std::vector<double> TrialTimes::logarithms(const Subset& subset, std::size_t first) const {
  std::vector<double> values;
  for (const double time : std::span(of(subset)).subspan(first)) values.push_back(std::log(time));
  if (values.size() < kFirstRepeats) return values;
  const double middle = median(values).value();
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(value - middle));
  // A disturbance only ever slows a run.
  const double limit =
      middle + std::max(kMinOutlierDistance, kOutlierDistances * median(distances).value());
  std::erase_if(values, [&](double value) { return value > limit; });
  return values;
}

double TrialTimes::level(const Subset& subset, std::size_t first) const {
  return mean(logarithms(subset, first)).value_or(0);
}

double TrialTimes::noise() const {
  double squares = 0;
  double freedom = 0;
  for (const auto& entry : times_) {
    const std::vector<double> values = logarithms(entry.first);
    const auto own = static_cast<double>(values.size() - 1);
    squares += std::pow(standard_deviation(values).value_or(0), 2) * own;
    freedom += own;
  }
  return std::max(kMinNoise, freedom > 0 ? std::sqrt(squares / freedom) : 0);
}

double TrialTimes::margin(const Subset& a, const Subset& b, double tail) const {
  return margin_of_counts(of(a).size(), of(b).size(), tail);
}

double TrialTimes::margin_of_counts(std::size_t a, std::size_t b, double tail) const {
  double freedom = 0;
  for (const auto& entry : times_) freedom += static_cast<double>(entry.second.size() - 1);
  const double spread = 1.0 / static_cast<double>(a) + 1.0 / static_cast<double>(b);
  return t_quantile(std::max(freedom, 1.0), tail).value_or(0) * noise() * std::sqrt(spread);
}

Verdict contrast(TrialTimes& times, const Subset& a, const Subset& b, const SearchLimits& limits) {
  return contrast_from(times, a, 0, b, 0, limits);
}

Verdict contrast_afresh(TrialTimes& times, const Subset& a, const Subset& b,
                        const SearchLimits& limits) {
  return contrast_from(times, a, times.of(a).size(), b, times.of(b).size(), limits);
}

bool seem_to_differ(const TrialTimes& times, const Subset& a, const Subset& b,
                    const SearchLimits& limits) {
  return std::abs(times.level(b) - times.level(a)) >
         std::max(std::log1p(limits.threshold), times.margin(a, b, kUsualTail));
}

Culprits find_culprits(TrialTimes& times, const Subset& all, const SearchLimits& limits,
                       const Subset& known) {
  CulpritSearch search(times, all, known, limits);
  const Subset suspects = without(all, known);
  const auto [first, confirmed] = search.confirmed_among(suspects);
  std::vector<Subset> causes{first};
  for (Subset rest = without(suspects, first);
       confirmed && causes.size() <= kMaxOtherCauses && search.is_slow(rest, 1) == true;) {
    const auto [next, sure] = search.confirmed_among(rest);
    if (!sure) break;
    causes.push_back(next);
    rest = without(rest, next);
  }
  std::ranges::stable_sort(causes, {}, &Subset::size);
  return {causes[0], confirmed, {causes.begin() + 1, causes.end()}};
}

}  // namespace laptime
