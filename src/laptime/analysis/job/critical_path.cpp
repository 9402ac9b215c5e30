#include "laptime/analysis/job/critical_path.h"

#include <map>
#include <set>

#include "laptime/analysis/job/replay.h"
#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/windows.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// A rank's steady steps on the common clock.
struct SteadySteps {
  Windows windows;
  NodeRef end;
  double count = 0;
};

SteadySteps steady_steps(const JobGraph& graph, const RankProfile& rank, std::uint32_t position) {
  SteadySteps steady{.count = static_cast<double>(rank.steady_count())};
  Nanos previous{};
  for (NodeRef ref{position, 0}; ref.node < rank.graph.nodes.size(); ++ref.node) {
    const GraphNode& node = graph.node(ref);
    if (node.kind != NodeKind::kBoundary) continue;
    if (node.index > 0 && rank.is_steady(node.index - 1)) {
      steady.windows.add({previous, graph.time_of(ref)});
      steady.end = ref;
    }
    previous = graph.time_of(ref);
  }
  return steady;
}

/// Back from the end of the last steady step to the start of a capture.
CriticalPath walk_back(const JobGraph& graph, Ranks ranks) {
  std::vector<SteadySteps> steady;
  for (std::uint32_t i = 0; i < ranks.size(); ++i) {
    steady.push_back(steady_steps(graph, ranks[i], i));
  }
  NodeRef at =
      std::ranges::max_element(steady, {}, [&](auto& one) { return graph.time_of(one.end); })->end;
  CriticalPath path;
  std::map<std::pair<int, PathActivity>, double> times;
  for (; at.node != 0; at = graph.held_by(at)) {
    const RankProfile& rank = ranks[at.rank];
    const auto& [windows, end, count] = steady[at.rank];
    for (const Stretch& stretch : rows_with(rank.graph.stretches, &Stretch::node, at.node)) {
      times[{rank.rank, rank.graph.activities[stretch.activity]}] +=
          to_double(stretch.time) / count;
    }
    if (graph.node(at).kind != NodeKind::kDeparture) continue;
    const Nanos inside = windows.overlap({graph.time_of(graph.held_by(at)), graph.time_of(at)});
    if (inside == 0ns) continue;
    const Scope& scope = kind_of(ranks, {at.rank, graph.node(at).index}).line.scope;
    times[{rank.rank, {PathKind::kComm, scope_label(scope)}}] += to_double(inside) / count;
    if (graph.held_by(at).rank != at.rank) path.hops += 1 / count;
  }
  for (const auto& [key, time] : times) {
    if (time >= 0.5) path.pieces.push_back({key.second, key.first, to_nanos(time)});
  }
  std::ranges::stable_sort(path.pieces, std::greater(), &PathPiece::time);
  return path;
}

/// A group runs its collectives one at a time, however well they are hidden.
double longest_time_on_the_wire(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  std::map<std::tuple<std::uint32_t, std::size_t, std::uint32_t>, double> by_group;
  for_each_call(ranks, [&](CallRef ref) {
    const CollectiveCall& call = call_of(ranks, ref);
    const CollectiveKind& kind = kind_of(ranks, ref);
    const bool one_way = kind.sends_to.empty() != kind.receives_from.empty();
    if (one_way || !ranks[ref.rank].is_steady(call.step)) return;
    by_group[{ref.rank, kind.ledger, collectives.matching.party_of_kind[ref.rank][call.kind]}] +=
        to_double(collectives.outcomes[ref].transfer.value_or(0ns));
  });
  double longest = 0;
  for (const auto& [key, time] : by_group) {
    longest = std::max(longest, time / static_cast<double>(ranks[std::get<0>(key)].steady_count()));
  }
  return longest;
}

WhatIf what_if(const JobGraph& graph, const MatchedCollectives& collectives,
               const std::vector<Straggler>& stragglers, Nanos step) {
  const Ranks ranks = collectives.ranks;
  const auto bound = [&](double time) { return std::min(step, to_nanos(time)); };
  WhatIf result;
  if (!collectives.matching.collectives.empty()) {
    const std::vector<double> alone = graph.without_waiting();
    result.no_waiting = bound(*mean(alone));
    std::set<int> late;
    for (const Straggler& straggler : stragglers) late.insert(straggler.rank);
    std::vector<double> punctual;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (!late.contains(ranks[i].rank)) punctual.push_back(alone[i]);
    }
    if (!late.empty() && !punctual.empty()) {
      result.no_stragglers = std::min(*result.no_waiting, bound(*mean(punctual)));
    }
  }
  if (std::ranges::any_of(ranks, [](auto& rank) { return !rank.collectives.calls.empty(); })) {
    // The slowest rank still sets the pace, since the others need its data in the end.
    result.comm_hidden = bound(
        std::max(std::ranges::max(graph.without_comm()), longest_time_on_the_wire(collectives)));
  }
  if (std::ranges::all_of(ranks, [](const RankProfile& rank) { return rank.launches > 0; })) {
    result.no_host_gaps = bound(*mean(graph.without_host()));
  }
  return result;
}

}  // namespace

std::optional<CriticalPath> find_critical_path(const MatchedCollectives& collectives,
                                               const std::vector<Straggler>& stragglers,
                                               Nanos step) {
  const auto lacks_graph = [](const RankProfile& rank) { return rank.graph.nodes.empty(); };
  if (std::ranges::any_of(collectives.ranks, lacks_graph)) return std::nullopt;
  const JobGraph graph(collectives);
  CriticalPath path = walk_back(graph, collectives.ranks);
  path.what_if = what_if(graph, collectives, stragglers, step);
  return path;
}

}  // namespace laptime
