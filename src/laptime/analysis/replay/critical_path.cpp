#include "laptime/analysis/replay/critical_path.h"

#include <map>

#include "laptime/analysis/replay/job_graph.h"
#include "laptime/analysis/replay/what_if.h"
#include "laptime/base/interval_set.h"
#include "laptime/base/sorted.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// A rank's steady steps on the common clock.
struct SteadySteps {
  IntervalSet windows;
  NodeRef end;
  double count = 0;
};

SteadySteps steady_steps(const JobGraph& graph, const RankProfile& rank, std::uint32_t position) {
  SteadySteps steady{.count = static_cast<double>(rank.steady_count())};
  for (const StepNodes step : steady_step_nodes(rank)) {
    steady.end = {position, step.end};
    steady.windows.add({graph.time_of({position, step.start}), graph.time_of(steady.end)});
  }
  return steady;
}

/// Walks from the end of the last steady step back to the start of a capture, always to the node
/// that set the current one's time, and adds up the time on the way.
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
  const auto lacks_graph = [](const RankProfile& rank) { return rank.graph.nodes.empty(); };
  if (std::ranges::any_of(collectives.ranks, lacks_graph)) return std::nullopt;
  const JobGraph graph(collectives);
  CriticalPath path = walk_back(graph, collectives.ranks);
  path.what_if = what_if(graph, collectives, stragglers, step);
  return path;
}

}  // namespace laptime
