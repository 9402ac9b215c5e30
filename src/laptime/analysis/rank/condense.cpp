// Each point carries the longest paths to it from the nodes that are kept. Most points only pass
// them on, a little longer; a point becomes a node where something outside the rank needs it.
#include "laptime/analysis/rank/condense.h"

#include "laptime/analysis/rank/collective_table.h"
#include "laptime/analysis/rank/dependencies.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// A point that follows from more nodes than this becomes one, so that no list grows long.
constexpr std::size_t kMostEdges = 4;

/// The longest paths to a point, from each of a few nodes.
struct Paths {
  std::array<GraphEdge, 2 * kMostEdges> edges;
  std::size_t size = 0;

  std::span<GraphEdge> all() { return {edges.data(), size}; }

  void add(const GraphEdge& more) {
    auto* const same = std::find_if(edges.data(), edges.data() + size,
                                    [&](auto& edge) { return edge.from == more.from; });
    if (same == edges.data() + size) return void(edges.at(size++) = more);
    same->length = std::max(same->length, more.length);
    same->without_host = std::max(same->without_host, more.without_host);
  }
};

class Condenser {
 public:
  explicit Condenser(const RankFacts& rank)
      : rank_(rank),
        steady_(rank.steps.steady_windows()),
        points_(dependencies(rank)),
        states_(points_.size()) {
    for (const Row row : collective_rows(rank)) {
      calls_.emplace(row, static_cast<std::uint32_t>(calls_.size()));
    }
  }

  Graph condense() && {
    count_uses();
    Paths paths;
    for (Row row = 0; row < points_.size(); ++row) {
      const Point& point = points_[row];
      find_paths(point, paths);
      if (row == 0 || point.role != NodeKind::kPlain || states_[row].holds > 1 ||
          paths.size > kMostEdges) {
        keep(row, paths);
      } else if (states_[row].uses > 0) {
        states_[row].place = store(paths);
      }
    }
    return std::move(graph_);
  }

 private:
  /// There are several for each kernel, so they are small.
  struct State {
    std::uint32_t place = 0;  // of its node; or else of its paths, until their last use
    std::uint32_t uses : 29 = 0;
    std::uint32_t holds : 2 = 0;  // how many critical paths fork here, up to 2
    bool is_node : 1 = false;
  };

  [[nodiscard]] bool may_be_critical(Row row) const {
    return points_[row].role != NodeKind::kPlain || states_[row].holds > 0;
  }

  void count_uses() {
    for (auto row = static_cast<Row>(points_.size() - 1); row > 0; --row) {
      for (const Row earlier : points_[row].after) {
        if (earlier != kNoRow) ++states_[earlier].uses;
      }
      State& holder = states_[points_[row].after[0]];
      if (may_be_critical(row) && holder.holds < 2) ++holder.holds;
    }
  }

  std::uint32_t store(Paths& paths) {
    if (free_.empty()) {
      free_.push_back(static_cast<std::uint32_t>(stored_.size()));
      stored_.emplace_back();
    }
    const std::uint32_t place = free_.back();
    free_.pop_back();
    stored_[place].clear();
    for (const GraphEdge& edge : paths.all()) stored_[place].push_back(edge);
    return place;
  }

  void take_paths(Row row, Paths& paths) {
    if (row == kNoRow) return;
    State& state = states_[row];
    if (state.is_node) return paths.add({.from = state.place});
    for (const GraphEdge& edge : stored_[state.place]) paths.add(edge);
    state.uses = (state.uses - 1U) % (1U << 29U);
    if (state.uses == 0) free_.push_back(state.place);
  }

  void find_paths(const Point& point, Paths& paths) {
    paths.size = 0;
    if (point.after[0] == kNoRow || point.role == NodeKind::kDeparture) return;
    for (const Row earlier : point.after) take_paths(earlier, paths);
    const Nanos delay = point.time - points_[point.after[0]].time;
    for (GraphEdge& edge : paths.all()) {
      edge.length += delay;
      if (point.delay != PathKind::kHost) edge.without_host += delay;
    }
  }

  void keep(Row row, Paths& paths) {
    const Point& point = points_[row];
    State& state = states_[row];
    state.place = static_cast<std::uint32_t>(graph_.nodes.size());
    state.is_node = true;
    for (GraphEdge edge : paths.all()) {
      edge.to = state.place;
      graph_.edges.push_back(edge);
    }
    std::uint32_t index = point.role == NodeKind::kBoundary ? point.subject : 0;
    if (point.role == NodeKind::kArrival || point.role == NodeKind::kDeparture) {
      index = calls_.at(point.subject);
    }
    const std::uint32_t held_by = row > 0 && may_be_critical(row) ? trace_back(row) : 0;
    graph_.nodes.push_back({point.time - rank_.capture.start, point.role, index, held_by});
  }

  /// Records how the time since the node that held `row` was spent, and returns that node.
  std::uint32_t trace_back(Row row) {
    const std::uint32_t node = states_[row].place;
    std::map<std::uint32_t, Nanos> times;
    do {
      const Point& point = points_[row];
      row = point.after[0];
      steady_.for_each_inside({points_[row].time, point.time},
                              [&](Interval delay) { book(point, delay, times); });
    } while (!states_[row].is_node);
    for (const auto& [activity, time] : times) graph_.stretches.push_back({node, activity, time});
    return states_[row].place;
  }

  void book(const Point& point, Interval delay, std::map<std::uint32_t, Nanos>& times) {
    // How long a collective held the job up depends on the other ranks.
    if (delay.empty() || point.delay == PathKind::kComm) return;
    const auto add = [&](Interval part, ScopeId scope) {
      times[activity(point.delay, scope)] += part.length();
    };
    const Scopes& scopes = rank_.host.scopes();
    const std::optional<LaneId> lane = rank_.host.main_lane();
    if (point.delay == PathKind::kHost && lane) return scopes.split(*lane, delay, add);
    const bool of_work = point.subject != kNoRow && point.role != NodeKind::kBoundary;
    add(delay, of_work ? rank_.host.scope_of_work(point.subject, rank_.links.launch[point.subject])
                       : ScopeId{});
  }

  std::uint32_t activity(PathKind kind, ScopeId scope) {
    const auto [known, is_new] = activities_.try_emplace(
        {kind, scope}, static_cast<std::uint32_t>(graph_.activities.size()));
    if (is_new) graph_.activities.push_back({kind, scope_label(rank_.host.scopes().path(scope))});
    return known->second;
  }

  const RankFacts& rank_;
  Windows steady_;
  std::vector<Point> points_;
  std::vector<State> states_;
  std::vector<std::vector<GraphEdge>> stored_;
  std::vector<std::uint32_t> free_;     // places in that
  std::map<Row, std::uint32_t> calls_;  // of collectives, by work
  std::map<std::pair<PathKind, ScopeId>, std::uint32_t> activities_;
  Graph graph_;
};

}  // namespace

Graph condensed_graph(const RankFacts& rank) {
  return rank.trace.work.empty() ? Graph{} : Condenser(rank).condense();
}

}  // namespace laptime
