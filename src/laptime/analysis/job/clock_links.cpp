#include "laptime/analysis/job/clock_links.h"

#include <map>
#include <queue>
#include <utility>

namespace laptime {
namespace {

using LinksByClock = std::vector<std::vector<ClockLink>>;

/// What is known of one clock against another.
struct Bounded {
  Nanos lead{};
  Nanos scatter{};
  Nanos doubt{};  ///< A lead within this could be no fault of the clocks.
};

class Settler {
 public:
  Settler(std::size_t clocks, const std::vector<ClockLink>& links)
      : forwards_(clocks), backwards_(clocks), done_(clocks) {
    for (ClockLink link : links) {
      forwards_[link.from].push_back(link);
      std::swap(link.from, link.to);
      backwards_[link.from].push_back(link);
    }
  }

  [[nodiscard]] bool is_done(std::uint32_t clock) const { return done_[clock]; }
  void finish(std::uint32_t clock) { done_[clock] = true; }

  /// The clocks that are bounded both ways against `root`.
  [[nodiscard]] std::map<std::uint32_t, Bounded> read_from(std::uint32_t root) const {
    const auto behind = follow(root, backwards_);
    if (behind.size() == 1) return {{root, {}}};
    std::map<std::uint32_t, Bounded> readings;
    for (const auto& [clock, ahead] : follow(root, forwards_)) {
      if (!behind.contains(clock)) continue;
      const ClockLink& back = behind.at(clock);
      const Nanos width = bounded_sum(ahead.most, back.most);
      const double looseness = ahead.looseness + back.looseness;
      const Nanos slack =
          looseness == 0 ? width / 2 : to_nanos(to_double(width) * ahead.looseness / looseness);
      const Nanos doubt = std::max(abs(slack), abs(width - slack));
      readings[clock] = {bounded_sum(ahead.most, -slack), looseness == 0 ? ahead.scatter : doubt,
                         doubt};
    }
    return readings;
  }

 private:
  /// The links from `root` to each clock that it can reach, added up.
  [[nodiscard]] std::map<std::uint32_t, ClockLink> follow(std::uint32_t root,
                                                          const LinksByClock& links) const {
    const auto dearer = [](const ClockLink& a, const ClockLink& b) {
      return std::tie(a.cost, a.to, a.from) > std::tie(b.cost, b.to, b.from);
    };
    std::priority_queue<ClockLink, std::vector<ClockLink>, decltype(dearer)> open(dearer);
    std::map<std::uint32_t, ClockLink> reached;
    for (open.push({.to = root}); !open.empty();) {
      const ClockLink way = open.top();
      open.pop();
      if (done_[way.to] || !reached.emplace(way.to, way).second) continue;
      for (const ClockLink& link : links[way.to]) {
        open.push({bounded_sum(way.cost, link.cost), link.from, link.to,
                   bounded_sum(way.most, link.most), bounded_sum(way.scatter, link.scatter),
                   way.looseness + link.looseness});
      }
    }
    return reached;
  }

  LinksByClock forwards_;
  LinksByClock backwards_;
  std::vector<bool> done_;
};

bool agree(const Bounded& a, const Bounded& b) {
  return abs(bounded_sum(a.lead, -b.lead)) <= bounded_sum(a.doubt, b.doubt);
}

/// The root, unless most ranks' clocks differ from its; then the best known of those in the middle.
Bounded reference_among(const std::map<std::uint32_t, Bounded>& readings,
                        const std::vector<std::size_t>& weights) {
  std::vector<Bounded> by_rank;
  for (const auto& [clock, reading] : readings) {
    by_rank.insert(by_rank.end(), weights[clock], reading);
  }
  const auto agreeing = std::ranges::count_if(by_rank, [](auto& one) { return agree(one, {}); });
  if (2 * agreeing >= std::ssize(by_rank)) return {};
  std::ranges::stable_sort(by_rank, {}, &Bounded::lead);
  const Bounded middle = by_rank[by_rank.size() / 2];
  return std::ranges::min(
      by_rank, {}, [&](const Bounded& one) { return std::pair(!agree(one, middle), one.doubt); });
}

}  // namespace

Nanos bounded_sum(Nanos a, Nanos b) {
  constexpr Wide kBound = Wide{kLatestTime.count()} * 3 / 2;
  return Nanos{static_cast<Nanos::rep>(std::clamp(Wide{a.count()} + b.count(), -kBound, kBound))};
}

std::vector<ClockReading> settle_clocks(const std::vector<std::size_t>& weights,
                                        const std::vector<ClockLink>& links) {
  Settler settler(weights.size(), links);
  std::vector<ClockReading> settled(weights.size());
  for (std::uint32_t root = 0; root < weights.size(); ++root) {
    if (settler.is_done(root)) continue;
    const std::map<std::uint32_t, Bounded> readings = settler.read_from(root);
    const Bounded base = reference_among(readings, weights);
    for (const auto& [clock, reading] : readings) {
      settler.finish(clock);
      const Nanos estimate = bounded_sum(reading.lead, -base.lead);
      settled[clock] = {root, reading.lead, estimate, agree(reading, base) ? 0ns : estimate,
                        estimate == 0ns ? 0ns : std::max(reading.scatter, base.scatter)};
    }
  }
  return settled;
}

}  // namespace laptime
