#include "laptime/analysis/job/clock_links.h"

#include <map>
#include <queue>
#include <utility>

namespace laptime {
namespace {

using LinksByClock = std::vector<std::vector<ClockLink>>;

/// What is known of one clock against another.
struct ClockLead {
  Nanos lead{};
  Nanos scatter{};
  Nanos uncertainty{};  ///< A lead within this may be an error of the estimate, and no offset.
};

class ClockGraph {
 public:
  ClockGraph(std::size_t clocks, const std::vector<ClockLink>& links)
      : forwards_(clocks), backwards_(clocks), done_(clocks) {
    for (ClockLink link : links) {
      forwards_[link.from].push_back(link);
      std::swap(link.from, link.to);
      backwards_[link.from].push_back(link);
    }
  }

  [[nodiscard]] bool is_done(std::uint32_t clock) const { return done_[clock]; }
  void finish(std::uint32_t clock) { done_[clock] = true; }

  /// Returns the clocks that are bounded both ways against `root`.
  [[nodiscard]] std::map<std::uint32_t, ClockLead> leads_over(std::uint32_t root) const {
    const auto behind = cheapest_paths(root, backwards_);
    if (behind.size() == 1) return {{root, {}}};
    std::map<std::uint32_t, ClockLead> leads;
    for (const auto& [clock, ahead] : cheapest_paths(root, forwards_)) {
      if (!behind.contains(clock)) continue;
      const ClockLink& back = behind.at(clock);
      const Nanos width = bounded_sum(ahead.max_lead, back.max_lead);
      const double looseness = ahead.looseness + back.looseness;
      // The slack is how far below its upper bound the lead is taken to be.
      Nanos slack = width / 2;
      if (looseness != 0) slack = to_nanos(to_double(width) * ahead.looseness / looseness);
      const Nanos uncertainty = std::max(abs(slack), abs(width - slack));
      const Nanos scatter = looseness == 0 ? ahead.scatter : uncertainty;
      leads[clock] = {bounded_sum(ahead.max_lead, -slack), scatter, uncertainty};
    }
    return leads;
  }

 private:
  /// Returns, for each clock that `root` can reach, the sum of the links on the cheapest path to
  /// it. This is Dijkstra's algorithm.
  [[nodiscard]] std::map<std::uint32_t, ClockLink> cheapest_paths(std::uint32_t root,
                                                                  const LinksByClock& links) const {
    const auto costs_more = [](const ClockLink& a, const ClockLink& b) {
      return std::tie(a.cost, a.to, a.from) > std::tie(b.cost, b.to, b.from);
    };
    std::priority_queue<ClockLink, std::vector<ClockLink>, decltype(costs_more)> open(costs_more);
    std::map<std::uint32_t, ClockLink> reached;
    open.push({.to = root});
    while (!open.empty()) {
      const ClockLink path = open.top();
      open.pop();
      if (done_[path.to] || !reached.emplace(path.to, path).second) continue;
      for (const ClockLink& link : links[path.to]) {
        open.push({bounded_sum(path.cost, link.cost), link.from, link.to,
                   bounded_sum(path.max_lead, link.max_lead),
                   bounded_sum(path.scatter, link.scatter), path.looseness + link.looseness});
      }
    }
    return reached;
  }

  LinksByClock forwards_;
  LinksByClock backwards_;
  std::vector<bool> done_;
};

bool agree(const ClockLead& a, const ClockLead& b) {
  return abs(bounded_sum(a.lead, -b.lead)) <= bounded_sum(a.uncertainty, b.uncertainty);
}

/// Picks the clock that the others are measured against. That is the root, unless most ranks'
/// clocks differ from it. Then it is the most certain of the clocks that agree with the median.
ClockLead reference_among(const std::map<std::uint32_t, ClockLead>& leads,
                          const std::vector<std::size_t>& weights) {
  std::vector<ClockLead> by_rank;
  for (const auto& [clock, measured] : leads) {
    by_rank.insert(by_rank.end(), weights[clock], measured);
  }
  const auto agreeing = std::ranges::count_if(by_rank, [](auto& one) { return agree(one, {}); });
  if (2 * agreeing >= std::ssize(by_rank)) return {};
  std::ranges::stable_sort(by_rank, {}, &ClockLead::lead);
  const ClockLead middle = by_rank[by_rank.size() / 2];
  return std::ranges::min(by_rank, {}, [&](const ClockLead& one) {
    return std::pair(!agree(one, middle), one.uncertainty);
  });
}

}  // namespace

Nanos bounded_sum(Nanos a, Nanos b) {
  constexpr Int128 kBound = Int128{kLatestTime.count()} * 3 / 2;
  return Nanos{static_cast<Nanos::rep>(std::clamp(Int128{a.count()} + b.count(), -kBound, kBound))};
}

std::vector<ClockSolution> solve_clocks(const std::vector<std::size_t>& weights,
                                        const std::vector<ClockLink>& links) {
  ClockGraph graph(weights.size(), links);
  std::vector<ClockSolution> solutions(weights.size());
  for (std::uint32_t root = 0; root < weights.size(); ++root) {
    if (graph.is_done(root)) continue;
    const std::map<std::uint32_t, ClockLead> leads = graph.leads_over(root);
    const ClockLead reference = reference_among(leads, weights);
    for (const auto& [clock, measured] : leads) {
      graph.finish(clock);
      ClockSolution& solution = solutions[clock];
      solution.frame = root;
      solution.lead = measured.lead;
      solution.estimate = bounded_sum(measured.lead, -reference.lead);
      if (!agree(measured, reference)) solution.offset = solution.estimate;
      if (solution.estimate != 0ns) {
        solution.scatter = std::max(measured.scatter, reference.scatter);
      }
    }
  }
  return solutions;
}

}  // namespace laptime
