#include "laptime/analysis/replay/what_if.h"

#include <map>
#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

/// Returns the longest time per step that one device spends on the transfers of one group. A group
/// runs its collectives one at a time, however well they are hidden, so no step can be shorter.
double longest_transfer_time(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  // By rank, ledger and communicator.
  std::map<std::tuple<std::uint32_t, std::size_t, std::uint32_t>, double> by_group;
  for_each_call(ranks, [&](CallRef ref) {
    const CollectiveKind& kind = kind_of(ranks, ref);
    if (is_one_way(kind) || !is_in_steady_step(ranks, ref)) return;
    by_group[{ref.rank, kind.ledger, collectives.matching.communicator_index(ranks, ref)}] +=
        to_double(collectives.outcomes[ref].transfer.value_or(0ns));
  });
  double longest = 0;
  for (const auto& [key, time] : by_group) {
    longest = std::max(longest, time / static_cast<double>(ranks[std::get<0>(key)].steady_count()));
  }
  return longest;
}

/// Returns the mean of the `steps` of the ranks that are not stragglers, if there are ranks of both
/// kinds.
std::optional<double> mean_without_stragglers(const std::vector<double>& steps, Ranks ranks,
                                              const std::vector<Straggler>& stragglers) {
  if (stragglers.empty()) return std::nullopt;
  std::set<int> late;
  for (const Straggler& straggler : stragglers) late.insert(straggler.rank);
  std::vector<double> on_time;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (!late.contains(ranks[i].rank)) on_time.push_back(steps[i]);
  }
  return mean(on_time);
}

}  // namespace

std::vector<std::vector<ReplayEdge>> capture_edges(Ranks ranks, Nanos GraphEdge::*length) {
  std::vector<std::vector<ReplayEdge>> by_rank;
  for (const RankProfile& rank : ranks) {
    std::vector<ReplayEdge>& edges = by_rank.emplace_back();
    for (const GraphEdge& edge : rank.graph.edges) {
      edges.push_back({edge.from, edge.to, edge.*length});
    }
  }
  return by_rank;
}

WhatIf what_if(const JoinedGraph& graph, const MatchedCollectives& collectives,
               const std::vector<Straggler>& stragglers, Nanos step) {
  const Ranks ranks = collectives.ranks;
  const auto at_most_step = [&](double time) { return std::min(step, to_nanos(time)); };
  const auto mean_steps = [&](Nanos GraphEdge::*length, Waiting waiting) {
    std::vector<double> by_rank;
    for (const std::vector<double>& steps :
         replay(graph, {capture_edges(ranks, length), waiting})) {
      by_rank.push_back(mean(steps).value());
    }
    return by_rank;
  };
  WhatIf result;
  if (!collectives.matching.collectives.empty()) {
    const std::vector<double> steps = mean_steps(&GraphEdge::length, Waiting::kForTransfer);
    const Nanos no_waiting = at_most_step(mean(steps).value());
    result.no_waiting = no_waiting;
    if (const auto on_time = mean_without_stragglers(steps, ranks, stragglers)) {
      result.no_stragglers = std::min(no_waiting, to_nanos(*on_time));
    }
  }
  if (std::ranges::any_of(ranks, [](auto& rank) { return !rank.collectives.calls.empty(); })) {
    // The slowest rank still sets the step, since the others need its data in the end.
    const double slowest = std::ranges::max(mean_steps(&GraphEdge::length, Waiting::kForNothing));
    result.comm_hidden = at_most_step(std::max(slowest, longest_transfer_time(collectives)));
  }
  if (std::ranges::all_of(ranks, [](const RankProfile& rank) { return rank.launches > 0; })) {
    result.no_host_gaps =
        at_most_step(mean(mean_steps(&GraphEdge::without_host, Waiting::kForAll)).value());
  }
  return result;
}

}  // namespace laptime
