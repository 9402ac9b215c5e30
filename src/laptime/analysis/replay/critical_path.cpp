#include "laptime/analysis/replay/critical_path.h"

#include <map>

#include "laptime/analysis/replay/join.h"
#include "laptime/analysis/replay/what_if.h"
#include "laptime/base/interval_set.h"
#include "laptime/base/sorted.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// The whole captures as they were recorded, on the clock that the ranks share.
class RecordedCaptures {
 public:
  RecordedCaptures(const JoinedGraph& graph, Ranks ranks) : graph_(graph), ranks_(ranks) {
    for (const CollectiveNode& one : graph.collective_nodes) {
      if (one.is_departure) last_arrivals_.emplace(one.ref, one.last_arrival);
    }
  }

  [[nodiscard]] const GraphNode& node(NodeRef ref) const {
    return ranks_[ref.rank].graph.nodes[ref.node];
  }
  [[nodiscard]] Nanos time_of(NodeRef ref) const {
    return graph_.ranks[ref.rank].start + node(ref).time;
  }
  /// Returns the node that set this one's time: for a departure, the last arrival on any rank.
  [[nodiscard]] NodeRef held_by(NodeRef ref) const {
    if (node(ref).kind == NodeKind::kDeparture) return last_arrivals_.at(ref);
    return {ref.rank, node(ref).held_by};
  }

 private:
  const JoinedGraph& graph_;
  Ranks ranks_;
  std::map<NodeRef, NodeRef> last_arrivals_;  // by departure
};

struct SteadySteps {
  IntervalSet windows;
  NodeRef end;
  double count = 0;
};

SteadySteps steady_steps(const RecordedCaptures& graph, const JoinedRank& rank,
                         std::uint32_t position) {
  SteadySteps steady{.count = static_cast<double>(rank.steps.size())};
  for (const StepNodes step : rank.steps) {
    steady.end = {position, step.end};
    steady.windows.add({graph.time_of({position, step.start}), graph.time_of(steady.end)});
  }
  return steady;
}

double replay_error(const JoinedGraph& graph, Ranks ranks) {
  const StepLengths replayed =
      replay(graph, {capture_edges(ranks, &GraphEdge::length), Waiting::kAsRecorded});
  double worst = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (std::size_t i = 0; i < replayed[rank].size(); ++i) {
      const double traced = to_double(ranks[rank].steps[graph.ranks[rank].steps[i].step].duration);
      if (traced > 0) worst = std::max(worst, std::abs(replayed[rank][i] / traced - 1));
    }
  }
  return worst;
}

/// Walks from the end of the last steady step back to the start of a capture, always to the node
/// that set the current one's time, and adds up the time on the way.
CriticalPath walk_back(const JoinedGraph& joined, Ranks ranks) {
  const RecordedCaptures graph(joined, ranks);
  std::vector<SteadySteps> steady;
  for (std::uint32_t i = 0; i < ranks.size(); ++i) {
    steady.push_back(steady_steps(graph, joined.ranks[i], i));
  }
  NodeRef at =
      std::ranges::max_element(steady, {}, [&](auto& one) { return graph.time_of(one.end); })->end;
  CriticalPath path;
  std::map<std::pair<int, PathActivity>, double> times;
  for (; at.node != 0; at = graph.held_by(at)) {
    const RankProfile& rank = ranks[at.rank];
    const auto& [windows, end, count] = steady[at.rank];
    for (const PathSegment& stretch :
         equal_range_by(rank.graph.segments, &PathSegment::node, at.node)) {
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
    if (to_nanos(time) > 0ns) path.pieces.push_back({key.second, key.first, to_nanos(time)});
  }
  std::ranges::stable_sort(path.pieces, std::greater(), &PathPiece::time);
  return path;
}

}  // namespace

std::optional<CriticalPath> find_critical_path(const MatchedCollectives& collectives,
                                               const std::vector<Straggler>& stragglers,
                                               Nanos step) {
  const std::optional<JoinedGraph> graph = join_captures(collectives);
  if (!graph) return std::nullopt;
  CriticalPath path = walk_back(*graph, collectives.ranks);
  path.what_if = what_if(*graph, collectives, stragglers, step);
  path.replay_error = replay_error(*graph, collectives.ranks);
  return path;
}

}  // namespace laptime
