#include "laptime/analysis/job/pairing.h"

#include <map>
#include <numeric>
#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr std::ptrdiff_t kSample = 48;       // pairs by which a shift is judged
constexpr std::ptrdiff_t kFewestPairs = 4;   // that show a scatter
constexpr std::ptrdiff_t kWidestShift = 64;  // but for one that the clocks or the counts suggest
constexpr Nanos kTogether = 20us;            // ends as close as this are plainly of one collective
constexpr Nanos kResolution = 2us;

std::optional<Spread> distance_of_ends(Entries a, Entries b, const Pairs& pairs) {
  std::vector<Nanos> distances;
  distances.reserve(pairs.size());
  for (const auto& [i, j] : pairs) distances.push_back(b[j].end - a[i].end);
  return spread(std::move(distances));
}

bool overlap(const Entry& a, const Entry& b, Nanos offset) {
  return b.start - a.end <= offset + kTogether && b.end - a.start >= offset - kTogether;
}

/// `a[i]` with `b[i + shift]`.
Pairs shifted(Entries a, Entries b, std::ptrdiff_t shift, std::ptrdiff_t most) {
  Pairs pairs;
  for (std::ptrdiff_t i = std::max<std::ptrdiff_t>(0, -shift);
       i < std::ssize(a) && i + shift < std::ssize(b) && std::ssize(pairs) < most; ++i) {
    pairs.emplace_back(i, i + shift);
  }
  return pairs;
}

bool alike(Entries a, Entries b) {
  return std::ranges::equal(a, b, {}, &Entry::signature, &Entry::signature);
}

/// The positions of the entries that have each value of `number`.
auto by_number(Entries entries, std::optional<std::uint32_t> Entry::*number) {
  std::map<std::uint32_t, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].*number) groups[*(entries[i].*number)].push_back(i);
  }
  return groups;
}

/// Pairs, in order, the entries of each number of which both sides have the same. Gives nothing
/// if the numbers cannot tell, and no pairs if they tell that the two have nothing in common.
std::optional<Pairs> pair_by(Entries a, Entries b, std::optional<std::uint32_t> Entry::*number) {
  const auto in_a = by_number(a, number);
  const auto in_b = by_number(b, number);
  Pairs pairs;
  bool shared = false;
  const auto same = [&](std::size_t i, std::size_t j) { return a[i].signature == b[j].signature; };
  for (const auto& [value, left] : in_a) {
    const auto right = in_b.find(value);
    if (right == in_b.end()) continue;
    shared = true;
    if (!std::ranges::equal(left, right->second, same)) continue;
    for (std::size_t k = 0; k < left.size(); ++k) pairs.emplace_back(left[k], right->second[k]);
  }
  if (in_a.empty() || in_b.empty() || (shared && pairs.empty())) return std::nullopt;
  return pairs;
}

std::optional<Spread> fit(Entries a, Entries b, std::ptrdiff_t shift) {
  Pairs pairs = shifted(a, b, shift, kSample);
  const std::size_t sampled = pairs.size();
  std::erase_if(pairs,
                [&](auto pair) { return a[pair.first].signature != b[pair.second].signature; });
  const auto needed = std::min({kFewestPairs, std::ssize(a), std::ssize(b)});
  if (std::ssize(pairs) < needed || 2 * pairs.size() <= sampled) return std::nullopt;
  std::optional<Spread> distance = distance_of_ends(a, b, pairs);
  if (distance) distance->scatter = std::max(distance->scatter, kResolution);
  return distance;
}

/// A program repeats itself, so many shifts fit; the true one has the steadiest distance between
/// ends. Of those that are about as steady, it takes the one that asks least of the clocks.
std::optional<Spread> best_fit(Entries a, Entries b) {
  const auto first_after = [](Entries entries, Nanos time) {
    return std::ranges::find_if(entries, [&](const Entry& e) { return e.end >= time; }) -
           entries.begin();
  };
  const std::ptrdiff_t by_clock = first_after(b, a[0].end) - first_after(a, b[0].end);
  std::set<std::ptrdiff_t> shifts;
  for (auto shift = -kWidestShift; shift <= kWidestShift; ++shift) shifts.insert(shift);
  for (const auto likely : {std::ssize(b) - std::ssize(a), by_clock}) {
    shifts.insert({likely - 1, likely, likely + 1});
  }
  std::vector<Spread> fits;
  for (const std::ptrdiff_t shift : shifts) {
    // A few pairs can be steady by chance, so only the clocks can speak for a small overlap.
    const auto shared =
        std::min(std::ssize(a), std::ssize(b) - shift) - std::max<std::ptrdiff_t>(0, -shift);
    if (2 * shared < std::min(std::ssize(a), std::ssize(b)) && std::abs(shift - by_clock) > 1) {
      continue;
    }
    if (const auto found = fit(a, b, shift)) fits.push_back(*found);
  }
  if (fits.empty()) return std::nullopt;
  const Nanos steadiest = std::ranges::min(fits, {}, &Spread::scatter).scatter;
  return std::ranges::min(fits, {}, [&](const Spread& found) {
    return std::pair(found.scatter > 3 * steadiest, abs(found.middle));
  });
}

/// Finds the entry that ends nearest to a time.
class Ends {
 public:
  explicit Ends(Entries entries) : entries_(entries), order_(entries.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return entries_[i].end; });
  }

  [[nodiscard]] std::size_t nearest(Wide time) const {
    const auto distance = [&](std::size_t i) { return entries_[i].end.count() - time; };
    const auto after =
        std::ranges::partition_point(order_, [&](auto i) { return distance(i) < 0; });
    if (after == order_.begin()) return *after;
    return after == order_.end() || -distance(after[-1]) < distance(*after) ? after[-1] : *after;
  }

 private:
  Entries entries_;
  std::vector<std::size_t> order_;
};

/// Adds the entries that are each other's nearest, once `b`'s clock is `offset` ahead.
void pair_by_time(Entries a, Entries b, Nanos offset, Pairs& pairs) {
  if (pairs.size() == std::min(a.size(), b.size())) return;
  std::vector<bool> a_taken(a.size());
  std::vector<bool> b_taken(b.size());
  for (const auto& [i, j] : pairs) a_taken[i] = b_taken[j] = true;
  const Ends a_ends(a);
  const Ends b_ends(b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t j = b_ends.nearest(Wide{a[i].end.count()} + offset.count());
    if (!a_taken[i] && !b_taken[j] && a[i].signature == b[j].signature &&
        overlap(a[i], b[j], offset) &&
        a_ends.nearest(Wide{b[j].end.count()} - offset.count()) == i) {
      pairs.emplace_back(i, j);
    }
  }
}

double share_overlapping(Entries a, Entries b, const Pairs& pairs, Nanos offset) {
  const auto together = std::ranges::count_if(
      pairs, [&](auto pair) { return overlap(a[pair.first], b[pair.second], offset); });
  return static_cast<double>(together) / static_cast<double>(pairs.size());
}

/// Captures of the same calls may still be cut at different ones, but only plain signs say so:
/// ends that come together under another shift, where order needs an offset or fits no offset.
bool keeps_order(Entries a, Entries b, const Pairs& in_order) {
  constexpr double kNearlyAll = 0.9;
  if (share_overlapping(a, b, in_order, 0ns) >= kNearlyAll) return true;
  const Spread own = *fit(a, b, 0);
  const Spread best = *best_fit(a, b);
  if (best.scatter > kTogether || best.middle == own.middle) return true;
  if (abs(best.middle) <= kTogether && best.scatter <= own.scatter) return false;
  return own.scatter <= 4 * best.scatter || share_overlapping(a, b, in_order, own.middle) >= 0.5;
}

Pairs pair_unnumbered(Entries a, Entries b) {
  Pairs pairs = shifted(a, b, 0, std::ssize(a));
  if (alike(a, b) && keeps_order(a, b, pairs)) return pairs;
  pairs.clear();
  if (const std::optional<Spread> best = best_fit(a, b)) pair_by_time(a, b, best->middle, pairs);
  return pairs;
}

}  // namespace

Pairs pair_calls(Entries a, Entries b) {
  if (a.empty() || b.empty()) return {};
  std::optional<Pairs> pairs = pair_by(a, b, &Entry::sequence);
  if (!pairs) pairs = pair_by(a, b, &Entry::step_number);
  if (!pairs) return pair_unnumbered(a, b);
  if (const auto distance = distance_of_ends(a, b, *pairs)) {
    pair_by_time(a, b, distance->middle, *pairs);
  }
  return *pairs;
}

bool run_together(Entries a, Entries b, const Pairs& pairs) {
  const std::optional<Spread> distance = distance_of_ends(a, b, pairs);
  return distance && share_overlapping(a, b, pairs, distance->middle) >= 2.0 / 3;
}

std::optional<Nanos> scatter_of_ends(Entries a, Entries b) {
  const std::optional<Spread> found =
      std::min(std::ssize(a), std::ssize(b)) > kFewestPairs ? fit(a, b, 0) : std::nullopt;
  return found ? std::optional(found->scatter) : std::nullopt;
}

}  // namespace laptime
