// The ranks of a collective leave it together. So when two lists of calls are paired rightly, the
// distance between the ends in each pair is nearly constant: it is the offset between the clocks.
// Lists without numbers are slid along each other to find the shift at which it is steadiest.
#include "laptime/analysis/job/pairing.h"

#include <map>
#include <numeric>
#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A shift is judged by this many pairs: enough for a steady median, and quick to try.
constexpr std::ptrdiff_t kSampledPairs = 48;
// Fewer pairs show no scatter.
constexpr std::ptrdiff_t kMinPairs = 4;
// Captures begin within a few calls of each other. A wider shift is tried only if the clocks or the
// numbers of calls suggest it.
constexpr std::ptrdiff_t kMaxShift = 64;
// Calls that end as close together as this are clearly of one collective.
constexpr Nanos kPairTolerance = 20us;
// Timestamps are no more exact than this, so a smaller scatter is not a better fit.
constexpr Nanos kResolution = 2us;
// Shifts whose scatter is within this factor of the smallest fit about equally well.
constexpr int kSimilarScatterFactor = 3;
// Calls that look alike are paired out of order only if that is this many times steadier.
constexpr int kClearlySteadierFactor = 4;
// The shares of pairs that must overlap in time. With no offset, nearly all overlapping confirms an
// order at once. With a fitted offset, half is enough not to reject it, and calls of an unknown
// group need more to be taken as one collective.
constexpr double kOverlapToConfirmOrder = 0.9;
constexpr double kOverlapToKeepOrder = 0.5;
constexpr double kOverlapOfOneGroup = 2.0 / 3;

std::optional<Spread> distance_of_ends(CallList a, CallList b, const Pairs& pairs) {
  std::vector<Nanos> distances;
  distances.reserve(pairs.size());
  for (const auto& [i, j] : pairs) distances.push_back(b[j].end - a[i].end);
  return spread(std::move(distances));
}

bool overlap(const CallRecord& a, const CallRecord& b, Nanos offset) {
  return b.start - a.end <= offset + kPairTolerance && b.end - a.start >= offset - kPairTolerance;
}

/// Pairs `a[i]` with `b[i + shift]`, up to `limit` pairs.
Pairs shifted(CallList a, CallList b, std::ptrdiff_t shift, std::ptrdiff_t limit) {
  Pairs pairs;
  for (std::ptrdiff_t i = std::max<std::ptrdiff_t>(0, -shift);
       i < std::ssize(a) && i + shift < std::ssize(b) && std::ssize(pairs) < limit; ++i) {
    pairs.emplace_back(i, i + shift);
  }
  return pairs;
}

bool alike(CallList a, CallList b) {
  return std::ranges::equal(a, b, {}, &CallRecord::signature, &CallRecord::signature);
}

/// Returns the positions of the calls that have each value of `number`.
auto by_number(CallList calls, std::optional<std::uint32_t> CallRecord::*number) {
  std::map<std::uint32_t, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::optional<std::uint32_t> value = calls[i].*number;
    if (value) groups[*value].push_back(i);
  }
  return groups;
}

/// For each value of `number` at which both sides have the same calls, pairs those calls in order.
/// Returns nothing if the numbers cannot tell, and no pairs if they show that the two sides have
/// nothing in common.
std::optional<Pairs> pair_by(CallList a, CallList b,
                             std::optional<std::uint32_t> CallRecord::*number) {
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

/// Returns the distance between ends at one shift, or nothing unless most of the sampled pairs have
/// equal signatures.
std::optional<Spread> fit(CallList a, CallList b, std::ptrdiff_t shift) {
  Pairs pairs = shifted(a, b, shift, kSampledPairs);
  const std::size_t sampled = pairs.size();
  std::erase_if(pairs,
                [&](auto pair) { return a[pair.first].signature != b[pair.second].signature; });
  const auto needed = std::min({kMinPairs, std::ssize(a), std::ssize(b)});
  if (std::ssize(pairs) < needed || 2 * pairs.size() <= sampled) return std::nullopt;
  std::optional<Spread> distance = distance_of_ends(a, b, pairs);
  if (distance) distance->scatter = std::max(distance->scatter, kResolution);
  return distance;
}

/// A program repeats itself, so many shifts fit; the true one has the steadiest distance between
/// ends. Of the shifts that are about as steady, this takes the one with the smallest clock offset.
std::optional<Spread> best_fit(CallList a, CallList b) {
  const auto first_after = [](CallList calls, Nanos time) {
    return std::ranges::find_if(calls, [&](const CallRecord& e) { return e.end >= time; }) -
           calls.begin();
  };
  const std::ptrdiff_t by_clock = first_after(b, a[0].end) - first_after(a, b[0].end);
  std::set<std::ptrdiff_t> shifts;
  for (auto shift = -kMaxShift; shift <= kMaxShift; ++shift) shifts.insert(shift);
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
    return std::pair(found.scatter > kSimilarScatterFactor * steadiest, abs(found.middle));
  });
}

/// Finds the call that ends nearest to a time.
class EndIndex {
 public:
  explicit EndIndex(CallList calls) : calls_(calls), order_(calls.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return calls_[i].end; });
  }

  [[nodiscard]] std::size_t nearest(Int128 time) const {
    const auto distance = [&](std::size_t i) { return calls_[i].end.count() - time; };
    const auto after =
        std::ranges::partition_point(order_, [&](auto i) { return distance(i) < 0; });
    if (after == order_.begin()) return *after;
    const std::size_t before = *std::prev(after);
    if (after == order_.end() || -distance(before) < distance(*after)) return before;
    return *after;
  }

 private:
  CallList calls_;
  std::vector<std::size_t> order_;
};

/// Adds to `pairs` the unpaired calls that end nearest to each other, given that `b`'s clock is
/// `offset` ahead.
void pair_by_time(CallList a, CallList b, Nanos offset, Pairs& pairs) {
  if (pairs.size() == std::min(a.size(), b.size())) return;
  std::vector<bool> a_taken(a.size());
  std::vector<bool> b_taken(b.size());
  for (const auto& [i, j] : pairs) a_taken[i] = b_taken[j] = true;
  const EndIndex a_ends(a);
  const EndIndex b_ends(b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t j = b_ends.nearest(Int128{a[i].end.count()} + offset.count());
    if (!a_taken[i] && !b_taken[j] && a[i].signature == b[j].signature &&
        overlap(a[i], b[j], offset) &&
        a_ends.nearest(Int128{b[j].end.count()} - offset.count()) == i) {
      pairs.emplace_back(i, j);
    }
  }
}

double share_overlapping(CallList a, CallList b, const Pairs& pairs, Nanos offset) {
  const auto together = std::ranges::count_if(
      pairs, [&](auto pair) { return overlap(a[pair.first], b[pair.second], offset); });
  return static_cast<double>(together) / static_cast<double>(pairs.size());
}

/// Returns whether two lists of calls that look alike should be paired in order. They may still
/// have been cut at different calls, but only a clear sign says so: the ends come together at
/// another shift, while pairing in order needs an offset or fits none.
bool keeps_order(CallList a, CallList b, const Pairs& in_order) {
  if (share_overlapping(a, b, in_order, 0ns) >= kOverlapToConfirmOrder) return true;
  const Spread own = fit(a, b, 0).value();
  const Spread best = best_fit(a, b).value();
  if (best.scatter > kPairTolerance || best.middle == own.middle) return true;
  if (abs(best.middle) <= kPairTolerance && best.scatter <= own.scatter) return false;
  return own.scatter <= kClearlySteadierFactor * best.scatter ||
         share_overlapping(a, b, in_order, own.middle) >= kOverlapToKeepOrder;
}

Pairs pair_unnumbered(CallList a, CallList b) {
  Pairs pairs = shifted(a, b, 0, std::ssize(a));
  if (alike(a, b) && keeps_order(a, b, pairs)) return pairs;
  pairs.clear();
  if (const std::optional<Spread> best = best_fit(a, b)) pair_by_time(a, b, best->middle, pairs);
  return pairs;
}

}  // namespace

Pairs pair_calls(CallList a, CallList b) {
  if (a.empty() || b.empty()) return {};
  std::optional<Pairs> pairs = pair_by(a, b, &CallRecord::sequence);
  if (!pairs) pairs = pair_by(a, b, &CallRecord::step_number);
  if (!pairs) return pair_unnumbered(a, b);
  if (const auto distance = distance_of_ends(a, b, *pairs)) {
    pair_by_time(a, b, distance->middle, *pairs);
  }
  return *pairs;
}

bool run_together(CallList a, CallList b, const Pairs& pairs) {
  const std::optional<Spread> distance = distance_of_ends(a, b, pairs);
  return distance && share_overlapping(a, b, pairs, distance->middle) >= kOverlapOfOneGroup;
}

std::optional<Nanos> scatter_of_ends(CallList a, CallList b) {
  if (std::min(std::ssize(a), std::ssize(b)) <= kMinPairs) return std::nullopt;
  if (const std::optional<Spread> found = fit(a, b, 0)) return found->scatter;
  return std::nullopt;
}

}  // namespace laptime
