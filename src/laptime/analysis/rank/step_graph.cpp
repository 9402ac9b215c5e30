// The host and each stream are a chain of nodes, which runs on from one sampled step into the next.
// So a dependency on the step before, which may not have been sampled, becomes one on the end of a
// chain; for the first step, on its end in the round before.
#include "laptime/analysis/rank/step_graph.h"

#include <unordered_map>

#include "laptime/analysis/rank/collective_table.h"
#include "laptime/analysis/rank/edge_lines.h"
#include "laptime/analysis/rank/profiler_cost.h"
#include "laptime/analysis/rank/sampled_steps.h"

namespace laptime {
namespace {

// A device takes about this long between kernels that were launched one by one. A trace hides that
// where the device was waiting for the launch anyway.
constexpr Nanos kKernelGap = 1300ns;
// The chain of the host, among those of the streams.
constexpr LaneId kHostChain{std::numeric_limits<std::uint32_t>::max()};

/// The points that the start of some work came after.
struct Sources {
  Row previous = kNoRow;  // on its stream
  Row launch = kNoRow;    // on the host
  Nanos latency{};        // of that launch, where the stream was waiting for it
  Row awaited = kNoRow;   // on another stream
};

class StepGraphBuilder {
 public:
  StepGraphBuilder(const TracedRank& rank, const PagedTable<Point>& points,
                   const RankProfile& profile, std::span<const std::uint32_t> steps)
      : rank_(rank),
        trace_(rank.trace),
        points_(points),
        start_(rank.steps.markers.times[steps.front()]),
        lines_(rank, {start_, rank.steps.boundaries[steps.back() + 1]}),
        profiler_(rank, profile.properties),
        calls_(collective_numbers(rank)),
        graph_{.nodes = {{.kind = NodeKind::kBoundary}}, .edges = {{}}} {
    for (const std::uint32_t step : steps) steps_[step];
  }

  StepGraph build() && {
    for (Row row = 1; row < points_.size(); ++row) {
      const Point point = points_[row];
      if (point.time < start_) continue;
      if (point.kind == PointKind::kHost || point.kind == PointKind::kWait) add_host(row, point);
      if (point.kind == PointKind::kEnd) add_work(row, point);
    }
    add_boundaries();
    for (const Entry& entry : entries_) connect(entry);
    graph_.lines = std::move(lines_).take();
    return std::move(graph_);
  }

 private:
  struct Chain {
    std::uint32_t last_node = 0;
    Row before = kNoRow;  // the point that the chain had reached before the step
  };
  using Chains = std::map<LaneId, Chain>;

  /// An edge from the end that a chain had before `step`.
  struct Entry {
    std::size_t edge;
    LaneId chain;
    std::uint32_t step;
    Row source = kNoRow;  // if it is given, the edge holds only if that is this end
  };

  [[nodiscard]] std::optional<std::uint32_t> sampled_at(Nanos time) const {
    const std::optional<std::size_t> step = rank_.steps.at(time);
    if (!step || !steps_.contains(static_cast<std::uint32_t>(*step))) return std::nullopt;
    return static_cast<std::uint32_t>(*step);
  }

  std::uint32_t add_node(Nanos time) {
    graph_.nodes.push_back({std::clamp(time - rank_.capture.start, 0ns, rank_.capture.length())});
    return static_cast<std::uint32_t>(graph_.nodes.size() - 1);
  }

  void add_entry(const StepEdge& edge, LaneId chain, std::uint32_t step, Row source = kNoRow) {
    entries_.push_back({graph_.edges.size(), chain, step, source});
    graph_.edges.push_back(edge);
  }

  /// Makes the edge's target the next node of a chain.
  void extend(LaneId chain, std::uint32_t step, StepEdge edge, Row before = kNoRow) {
    const auto [found, is_first] = steps_[step].try_emplace(chain, Chain{.before = before});
    edge.from = std::exchange(found->second.last_node, edge.to);
    if (is_first) {
      add_entry(edge, chain, step);
    } else {
      graph_.edges.push_back(edge);
    }
  }

  /// Adds an edge from a point on the host, or from the end of some work.
  void depend_on(Row source, std::uint32_t step, StepEdge edge) {
    const Point point = points_[source];
    if (const auto node = nodes_.find(source); node != nodes_.end()) {
      edge.from = node->second;
      graph_.edges.push_back(edge);
    } else if (point.kind == PointKind::kEnd) {
      add_entry(edge, trace_.work[point.subject].lane, step, source);
    } else {
      add_entry(edge, kHostChain, step);
    }
  }

  void connect(const Entry& entry) {
    StepEdge& edge = graph_.edges[entry.edge];
    const Chains& own = steps_[entry.step];
    const auto chain = own.find(entry.chain);
    // Work that lies further back has long ended in a loop.
    if (chain == own.end() || (entry.source != kNoRow && entry.source != chain->second.before)) {
      edge = {.to = edge.to, .is_carried = true};
      return;
    }
    edge.is_carried = true;
    for (const auto& [step, chains] : steps_) {
      const auto end = chains.find(entry.chain);
      if (end == chains.end() || (step >= entry.step && !edge.is_carried)) continue;
      edge.from = end->second.last_node;
      edge.is_carried = step >= entry.step;
    }
  }

  void add_host_time(const Point& point, std::uint32_t step) {
    const Markers& markers = rank_.steps.markers;
    const Interval own = intersect({points_[point.after[0]].time, point.time},
                                   {markers.times[step], markers.end_of(step)});
    lines_.split_host_time(own, [&](Interval part, StepEdge edge) {
      edge.to = add_node(part.end);
      edge.profiler = profiler_.of_host(part);
      extend(kHostChain, step, edge);
    });
  }

  void add_wait(const Point& point, std::uint32_t step) {
    StepEdge edge = lines_.of_wait(point.subject);
    edge.to = add_node(point.time);
    extend(kHostChain, step, {.to = edge.to});
    for (const Row source : point.after) {
      if (points_[source].kind == PointKind::kEnd) depend_on(source, step, edge);
    }
  }

  void add_host(Row row, const Point& point) {
    const auto step = sampled_at(point.time - 1ns);  // the point at a step's end is its own
    if (!step) return;
    if (point.kind == PointKind::kWait) {
      add_wait(point, *step);
    } else {
      add_host_time(point, *step);
    }
    const auto host = steps_[*step].find(kHostChain);
    if (host != steps_[*step].end()) nodes_[row] = host->second.last_node;
  }

  void find_sources(const Point& point, LaneId stream, Sources& sources) const {
    for (const Row row : point.after) {
      if (row == kNoRow) continue;
      const Point source = points_[row];
      if (source.kind == PointKind::kJoin) {
        find_sources(source, stream, sources);
      } else if (source.kind == PointKind::kLaunch) {
        sources.launch = source.after[0];
        sources.latency = source.time - points_[sources.launch].time;
      } else if (source.kind != PointKind::kEnd) {
        sources.launch = row;
      } else if (trace_.work[source.subject].lane != stream) {
        sources.awaited = row;
      } else if (sources.previous == kNoRow || row > sources.previous) {
        sources.previous = row;
      }
    }
  }

  std::uint32_t add_start(const Point& start, std::uint32_t step) {
    const LaneId stream = trace_.work[start.subject].lane;
    const std::optional<Call> launch = rank_.launch_of(start.subject);
    Sources sources;
    find_sources(start, stream, sources);
    // What it waited before its step began is not that step's time.
    const Nanos ready =
        std::clamp(rank_.steps.boundaries[step], points_[start.after[0]].time, start.time);
    const StepEdge delay{.to = add_node(start.time),
                         .length = start.time - ready,
                         .kind = launch ? EdgeKind::kQueue : EdgeKind::kUnknown};
    StepEdge gap = delay;
    if (launch && launch->kind != CallKind::kGraphLaunch && sources.previous != kNoRow) {
      const Nanos recorded = start.time - points_[sources.previous].time;
      gap.length = std::max(delay.length, std::min(recorded, kKernelGap));
    }
    if (launch) gap.profiler = ProfilerCost::of_gap(gap.length);
    extend(stream, step, gap, sources.previous);
    if (sources.awaited != kNoRow) depend_on(sources.awaited, step, delay);
    if (launch && sources.launch != kNoRow) {
      const Nanos length = sources.latency + delay.length;
      depend_on(sources.launch, step,
                {.to = delay.to,
                 .length = length,
                 .kind = EdgeKind::kLaunch,
                 .profiler = ProfilerCost::of_latency(*launch, sources.latency)});
    }
    return delay.to;
  }

  void add_work(Row row, const Point& end) {
    const auto step = sampled_at(rank_.links.launched[end.subject]);
    if (!step) return;
    const Point start = points_[end.after[0]];
    const std::uint32_t first = add_start(start, *step);
    const std::uint32_t last = nodes_[row] = add_node(end.time);
    const Nanos length = end.time - start.time;
    extend(trace_.work[end.subject].lane, *step,
           {.to = last,
            .length = length,
            .kind = EdgeKind::kWork,
            .line = lines_.of_work(end.subject),
            .profiler = rank_.is_replayed(end.subject) ? ProfilerCost::of_replayed(length) : 0ns});
    if (end.role != NodeKind::kDeparture) return;
    const std::uint32_t call = calls_.at(end.subject);
    graph_.nodes[first] = {graph_.nodes[first].time, NodeKind::kArrival, call};
    graph_.nodes[last] = {graph_.nodes[last].time, NodeKind::kDeparture, call, first};
  }

  /// Adds a node after the ends of all the chains, and returns it.
  std::uint32_t add_after_all(const Chains& chains, Nanos time, StepEdge edge) {
    edge.to = add_node(time);
    for (const auto& [lane, chain] : chains) {
      edge.from = chain.last_node;
      graph_.edges.push_back(edge);
    }
    return edge.to;
  }

  [[nodiscard]] Nanos time_of(const Chain& chain) const {
    return rank_.capture.start + graph_.nodes[chain.last_node].time;
  }

  [[nodiscard]] Nanos end_of(const Chains& chains) const {
    Nanos end = rank_.capture.start;
    for (const auto& [lane, chain] : chains) end = std::max(end, time_of(chain));
    return end;
  }

  /// Where the host was not recorded to the step's end, nothing else holds the idle time there.
  void add_idle_end(std::uint32_t step, Chains& chains) {
    const Nanos end = rank_.steps.ends[step];
    if (chains.empty() || end <= end_of(chains)) return;
    const auto host = chains.find(kHostChain);
    if (host != chains.end() && time_of(host->second) >= rank_.steps.markers.end_of(step)) return;
    // It must be replayed before work that starts just as the step ends.
    const std::uint32_t node = add_after_all(
        chains, end - 1ns, {.length = end - end_of(chains), .kind = EdgeKind::kUnknown});
    for (auto& [lane, chain] : chains) chain.last_node = node;
  }

  void add_boundaries() {
    std::uint32_t previous = 0;
    for (auto& [step, chains] : steps_) {
      add_idle_end(step, chains);
      const Nanos time =
          std::max(end_of(chains), rank_.capture.start + graph_.nodes[previous].time);
      const std::uint32_t node = add_after_all(chains, time, {});
      graph_.edges.push_back({.from = std::exchange(previous, node), .to = node});
      graph_.nodes[node].kind = NodeKind::kBoundary;
      graph_.nodes[node].index = step + 1;
    }
    graph_.edges.front() = {.from = previous, .is_carried = true};  // into node 0
  }

  const TracedRank& rank_;
  const Trace& trace_;
  const PagedTable<Point>& points_;
  Nanos start_;  // of the first sampled step
  EdgeLines lines_;
  ProfilerCost profiler_;
  std::map<Row, std::uint32_t> calls_;
  StepGraph graph_;
  std::map<std::uint32_t, Chains> steps_;
  std::unordered_map<Row, std::uint32_t> nodes_;  // by point
  std::vector<Entry> entries_;
};

}  // namespace

StepGraph step_graph(const TracedRank& rank, const PagedTable<Point>& points,
                     const RankProfile& profile) {
  const std::vector<std::uint32_t> steps = sampled_steps(rank, profile.world_size());
  if (steps.empty()) return {};
  return StepGraphBuilder(rank, points, profile, steps).build();
}

}  // namespace laptime
