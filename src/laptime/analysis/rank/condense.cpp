// The points are visited in order. Each carries the longest paths to it from the nodes that have
// been kept. Most points only pass those paths on, a little longer. A point is kept as a node if it
// is a collective or a step boundary, if critical paths fork at it, or if it has too many paths.
#include "laptime/analysis/rank/condense.h"

#include "laptime/analysis/rank/collective_table.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// A point that follows from more nodes than this becomes one, so that no list grows long.
constexpr std::size_t kMaxEdges = 4;

/// The longest paths to a point, from each of a few nodes.
struct Paths {
  std::array<GraphEdge, 2 * kMaxEdges> edges;
  std::size_t size = 0;

  std::span<GraphEdge> all() { return {edges.data(), size}; }

  void add(const GraphEdge& path) {
    for (GraphEdge& known : all()) {
      if (known.from != path.from) continue;
      known.length = std::max(known.length, path.length);
      known.without_host = std::max(known.without_host, path.without_host);
      return;
    }
    edges.at(size) = path;
    ++size;
  }
};

class Condenser {
 public:
  Condenser(const TracedRank& rank, const PagedTable<Point>& points)
      : rank_(rank),
        steady_(rank.steps.steady_windows()),
        points_(points),
        states_(points_.pager(), points_.size()),
        calls_(collective_numbers(rank)) {}

  Graph condense() && {
    count_uses();
    Paths paths;
    for (Row row = 0; row < points_.size(); ++row) {
      const Point& point = points_[row];
      find_paths(point, paths);
      if (row == 0 || point.role != NodeKind::kPlain || states_[row].critical_successors > 1 ||
          paths.size > kMaxEdges) {
        keep(row, paths);
      } else if (states_[row].uses > 0) {
        states_.edit(row).place = store(paths);
      }
    }
    return std::move(graph_);
  }

 private:
  /// There are several points for each kernel, so their state is kept small.
  struct State {
    /// The index of the point's node; for a point that is no node, its slot in `stored_`.
    std::uint32_t place = 0;
    std::uint32_t uses : 29 = 0;  // how many later points have yet to take its paths
    std::uint32_t critical_successors : 2 =
        0;  // how many critical paths lead back to it, counted up to 2
    bool is_node : 1 = false;
  };

  [[nodiscard]] bool may_be_critical(Row row) const {
    return points_[row].role != NodeKind::kPlain || states_[row].critical_successors > 0;
  }

  void count_uses() {
    for (auto row = static_cast<Row>(points_.size() - 1); row > 0; --row) {
      for (const Row earlier : points_[row].after) {
        if (earlier != kNoRow) ++states_.edit(earlier).uses;
      }
      State& latest = states_.edit(points_[row].after[0]);
      if (may_be_critical(row) && latest.critical_successors < 2) ++latest.critical_successors;
    }
  }

  /// Stores a point's paths until their last use, and returns their slot.
  std::uint32_t store(Paths& paths) {
    if (free_slots_.empty()) {
      free_slots_.push_back(static_cast<std::uint32_t>(stored_.size()));
      stored_.emplace_back();
    }
    const std::uint32_t place = free_slots_.back();
    free_slots_.pop_back();
    stored_[place].assign(paths.all().begin(), paths.all().end());
    return place;
  }

  void take_paths(Row row, Paths& paths) {
    if (row == kNoRow) return;
    if (states_[row].is_node) {
      paths.add({.from = states_[row].place});
      return;
    }
    State& state = states_.edit(row);
    for (const GraphEdge& edge : stored_[state.place]) paths.add(edge);
    state.uses = (state.uses - 1U) % (1U << 29U);  // the modulus is the bit field's width
    if (state.uses == 0) free_slots_.push_back(state.place);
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
    State& state = states_.edit(row);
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
    std::uint32_t held_by = 0;
    if (row > 0 && may_be_critical(row)) held_by = trace_back(row);
    graph_.nodes.push_back({point.time - rank_.capture.start, point.role, index, held_by});
  }

  /// Follows the latest predecessors of `row` back to a node, records how the time in between was
  /// spent, and returns that node.
  std::uint32_t trace_back(Row row) {
    const std::uint32_t node = states_[row].place;
    std::map<std::uint32_t, Nanos> times;
    do {
      const Point& point = points_[row];
      row = point.after[0];
      steady_.for_each_inside({points_[row].time, point.time},
                              [&](Interval delay) { book(point, delay, times); });
    } while (!states_[row].is_node);
    for (const auto& [activity, time] : times) graph_.segments.push_back({node, activity, time});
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
    if (point.delay == PathKind::kHost && lane) {
      scopes.split(*lane, delay, add);
    } else if (point.kind == PointKind::kStart || point.kind == PointKind::kEnd) {
      add(delay, rank_.host.scope_of_work(point.subject, rank_.links.launch[point.subject]));
    } else {
      add(delay, ScopeId{});
    }
  }

  std::uint32_t activity(PathKind kind, ScopeId scope) {
    const auto [known, is_new] = activities_.try_emplace(
        {kind, scope}, static_cast<std::uint32_t>(graph_.activities.size()));
    if (is_new) graph_.activities.push_back({kind, scope_label(rank_.host.scopes().path(scope))});
    return known->second;
  }

  const TracedRank& rank_;
  IntervalSet steady_;
  const PagedTable<Point>& points_;
  PagedTable<State> states_;
  std::map<Row, std::uint32_t> calls_;  // the index of each collective's call, by work
  std::vector<std::vector<GraphEdge>> stored_;
  std::vector<std::uint32_t> free_slots_;  // slots of stored_ that can be reused

  std::map<std::pair<PathKind, ScopeId>, std::uint32_t> activities_;
  Graph graph_;
};

}  // namespace

Graph condensed_graph(const TracedRank& rank, const PagedTable<Point>& points) {
  return Condenser(rank, points).condense();
}

}  // namespace laptime
