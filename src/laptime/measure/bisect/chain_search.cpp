// A plain bisection trusts each answer, so one wrong answer sends it astray for good. This keeps,
// for each link of the chain, the probability that the change is there, given all times so far. It
// measures where that probability is cut in half, so a doubtful time is soon measured again. When
// one link has nearly all of it, the two ends of that link are run afresh and in turn. Then what is
// left of the chain on each side is searched, if its ends still differ.
#include "laptime/measure/bisect/chain_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace laptime {
namespace {

// A link is confirmed only once it is this likely, since that takes six runs or more.
constexpr double kLikelyEnough = 0.99;
constexpr std::size_t kMaxConfirmations = 3;
// Without noise, each halving takes one run. A change that takes more than this is within the
// noise.
constexpr std::size_t kMaxRunsPerHalving = 6;
constexpr std::size_t kExtraHalvings = 3;
// Each further change costs a whole search.
constexpr std::size_t kMaxChainChanges = 8;
// After this many parts with no one link to blame, the loss is taken to be spread over all.
constexpr std::size_t kMaxFruitlessSearches = 2;
// A change of this many times its margin of error is beyond doubt.
constexpr double kPlainMargins = 1.5;
// A commit next to one that does not run is this likely to have the same fault.
constexpr double kFaultPersistence = 0.8;
constexpr std::size_t kMaxReachOfFault = 20;

/// Two places in the chain, and whether the later one is the slower.
struct ChainPart {
  std::size_t first = 0;
  std::size_t last = 0;
  bool rises = true;
};

class ChainSearch {
 public:
  ChainSearch(TrialTimes& times, std::span<const Subset> chain, const SearchLimits& limits)
      : times_(times), chain_(chain), limits_(limits) {}

  std::vector<ChainChange> run() && {
    const std::size_t last = chain_.size() - 1;
    search({0, last, change_between(0, last) > 0});
    std::ranges::sort(changes_, {}, &ChainChange::before);
    // Each link that was tried was a chance of a false change, so a slight one must show twice.
    std::erase_if(changes_, [&](const ChainChange& change) { return !holds(change); });
    for (ChainChange& change : changes_) change.size = change_between(change.before, change.after);
    drop_undone();
    return std::move(changes_);
  }

 private:
  [[nodiscard]] double change_between(std::size_t a, std::size_t b) const {
    return times_.level(chain_[b]) - times_.level(chain_[a]);
  }

  /// Returns the probability of each link of the part, under a model of two levels.
  [[nodiscard]] std::vector<double> link_probabilities(const ChainPart& part) const {
    std::vector<double> counts{0};
    std::vector<double> sums{0};
    for (std::size_t i = part.first; i <= part.last; ++i) {
      const std::vector<double> values = times_.logarithms(chain_[i]);
      counts.push_back(counts.back() + static_cast<double>(values.size()));
      sums.push_back(std::accumulate(values.begin(), values.end(), sums.back()));
    }
    const double variance = std::pow(times_.noise(), 2);
    std::vector<double> weights;
    for (std::size_t i = 1; i + 1 < counts.size(); ++i) {
      const double later = counts.back() - counts[i];
      const double rise = (sums.back() - sums[i]) / later - sums[i] / counts[i];
      const double change = std::max(part.rises ? rise : -rise, 0.0);
      weights.push_back(counts[i] * later / counts.back() * change * change / (2 * variance));
    }
    const double greatest = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - greatest);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return weights;
  }

  /// Returns two neighbours among the places that may run, if the change is likely enough there.
  [[nodiscard]] std::optional<ChainChange> likely_change(const ChainPart& part) const {
    const std::vector<double> links = link_probabilities(part);
    std::size_t before = part.first;
    double probability = 0;
    for (std::size_t i = part.first + 1; i <= part.last; ++i) {
      probability += links[i - part.first - 1];
      if (i < part.last && times_.is_broken(chain_[i])) continue;
      if (probability >= kLikelyEnough) return ChainChange{before, i};
      before = i;
      probability = 0;
    }
    return std::nullopt;
  }

  [[nodiscard]] double chance_of_running(std::size_t place, const ChainPart& part) const {
    if (times_.is_broken(chain_[place])) return 0;
    if (!times_.of(chain_[place]).empty()) return 1;
    double chance = 1;
    const std::size_t first = place - std::min(place - part.first, kMaxReachOfFault);
    for (std::size_t i = first; i <= std::min(part.last, place + kMaxReachOfFault); ++i) {
      if (!times_.is_broken(chain_[i])) continue;
      const auto distance = static_cast<double>(std::max(i, place) - std::min(i, place));
      chance = std::min(chance, 1 - std::pow(kFaultPersistence, distance));
    }
    return chance;
  }

  /// Returns the inner place whose time would tell the most. There must be one that may run.
  [[nodiscard]] std::size_t most_telling(const ChainPart& part) const {
    const std::vector<double> links = link_probabilities(part);
    std::size_t best = part.first;
    double best_worth = -1;
    double earlier = 0;
    for (std::size_t i = part.first + 1; i < part.last; ++i) {
      earlier += links[i - part.first - 1];
      if (times_.is_broken(chain_[i])) continue;
      const double worth = std::min(earlier, 1 - earlier) * chance_of_running(i, part);
      if (worth <= best_worth) continue;
      best = i;
      best_worth = worth;
    }
    return best;
  }

  /// Whether its time is unlike both ends', so that the part has two changes or more.
  [[nodiscard]] bool is_third_level(std::size_t place, const ChainPart& part) const {
    return times_.of(chain_[place]).size() >= kFirstRepeats &&
           seem_to_differ(times_, chain_[part.first], chain_[place], limits_) &&
           seem_to_differ(times_, chain_[place], chain_[part.last], limits_);
  }

  [[nodiscard]] bool confirm(const ChainChange& change, const ChainPart& part) {
    const Verdict verdict =
        contrast_afresh(times_, chain_[change.before], chain_[change.after], limits_);
    return verdict == (part.rises ? Verdict::kSlower : Verdict::kFaster);
  }

  [[nodiscard]] bool is_plain(std::size_t a, std::size_t b) const {
    return std::abs(change_between(a, b)) >
           kPlainMargins * times_.margin(chain_[a], chain_[b], kTailOfEachLook);
  }

  [[nodiscard]] bool holds(const ChainChange& change) {
    const ChainPart link{change.before, change.after,
                         change_between(change.before, change.after) > 0};
    return is_plain(change.before, change.after) || confirm(change, link);
  }

  void search(const ChainPart& part) {
    const std::size_t halvings = std::bit_width(part.last - part.first) + kExtraHalvings;
    std::size_t confirmations = 0;
    for (std::size_t runs = 0; runs < kMaxRunsPerHalving * halvings;) {
      if (const std::optional<ChainChange> change = likely_change(part)) {
        if (confirm(*change, part)) {
          changes_.push_back(*change);
          search_rest(part.first, change->before);
          search_rest(change->after, part.last);
          return;
        }
        if (++confirmations == kMaxConfirmations) return;
        continue;
      }
      const std::size_t place = most_telling(part);
      if (is_third_level(place, part)) {
        search_rest(part.first, place);
        search_rest(place, part.last);
        return;
      }
      if (times_.gather(chain_[place], times_.of(chain_[place]).size() + 1)) ++runs;
    }
  }

  void search_rest(std::size_t first, std::size_t last) {
    if (first == last || changes_.size() >= kMaxChainChanges ||
        fruitless_ >= kMaxFruitlessSearches) {
      return;
    }
    const Subset& a = chain_[first];
    const Subset& b = chain_[last];
    if (!seem_to_differ(times_, a, b, limits_)) return;
    // Unless they differ beyond all doubt, the times that raised the question cannot answer it.
    const double change = change_between(first, last);
    const Verdict verdict = is_plain(first, last) ? contrast(times_, a, b, limits_)
                                                  : contrast_afresh(times_, a, b, limits_);
    if (verdict != (change > 0 ? Verdict::kSlower : Verdict::kFaster)) return;
    const std::size_t known = changes_.size();
    search({first, last, change > 0});
    if (changes_.size() == known) ++fruitless_;
  }

  [[nodiscard]] bool undoes(const ChainChange& later, const ChainChange& earlier) const {
    const double noise =
        std::hypot(times_.margin(chain_[later.before], chain_[later.after], kTailOfEachLook),
                   times_.margin(chain_[earlier.before], chain_[earlier.after], kTailOfEachLook));
    const double tolerance = std::max(noise, limits_.threshold);
    // A cost may be a factor, or a time that is added whatever else has changed.
    const auto time = [&](std::size_t place) { return std::exp(times_.level(chain_[place])); };
    const double left =
        time(earlier.after) - time(earlier.before) + time(later.after) - time(later.before);
    return (earlier.size > 0) != (later.size > 0) &&
           (std::abs(earlier.size + later.size) <= tolerance ||
            std::abs(left) <= tolerance * time(later.after));
  }

  void drop_undone() {
    std::vector<ChainChange> lasting;
    for (const ChainChange& change : changes_) {
      const auto undone = std::find_if(lasting.rbegin(), lasting.rend(),
                                       [&](const ChainChange& one) { return undoes(change, one); });
      if (undone == lasting.rend()) {
        lasting.push_back(change);
      } else {
        lasting.erase(std::next(undone).base());
      }
    }
    changes_ = std::move(lasting);
  }

  TrialTimes& times_;
  std::span<const Subset> chain_;
  const SearchLimits& limits_;
  std::vector<ChainChange> changes_;
  std::size_t fruitless_ = 0;
};

}  // namespace

std::vector<ChainChange> find_changes(TrialTimes& times, std::span<const Subset> chain,
                                      const SearchLimits& limits) {
  return ChainSearch(times, chain, limits).run();
}

}  // namespace laptime
