// The dependency graphs of a job's ranks, joined at their collectives, and their replay.
//
// A replay visits the nodes in their recorded order, and gives each the earliest time that its
// edges allow. A collective's departure has no edges: a rule gives its time from the arrivals.
// Replaying with shorter edges, or with another rule, predicts the step without some kind of time.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

struct NodeRef {
  std::uint32_t rank = 0;
  std::uint32_t node = 0;

  auto operator<=>(const NodeRef&) const = default;
};

/// A rank's steady step, as the boundary nodes at its two ends.
struct StepNodes {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
};

/// Returns the rank's steady steps, in order.
std::vector<StepNodes> steady_step_nodes(const RankProfile& rank);

/// All times are on the clock that the ranks share. The graph refers to the collectives, which
/// must outlive it.
class JobGraph {
 public:
  explicit JobGraph(const MatchedCollectives& collectives);

  [[nodiscard]] const GraphNode& node(NodeRef ref) const {
    return ranks_[ref.rank].graph.nodes[ref.node];
  }
  [[nodiscard]] Nanos time_of(NodeRef ref) const {
    return collectives_.clocks[ref.rank].start + node(ref).time;
  }
  /// Returns the node that set this one's time: for a departure, the last arrival before it on any
  /// rank.
  [[nodiscard]] NodeRef held_by(NodeRef ref) const { return held_by_[ref.rank][ref.node]; }

  // Each of the next three replays the graph, and returns every rank's mean steady step in
  // nanoseconds.

  /// Collectives take only their transfer time, and no rank holds up another.
  [[nodiscard]] std::vector<double> without_waiting() const;
  /// Nothing waits for a collective.
  [[nodiscard]] std::vector<double> without_comm() const;
  /// The host takes no time, and ranks still wait for each other's devices.
  [[nodiscard]] std::vector<double> without_host() const;

 private:
  /// A call of a rank, and the index of a matched collective that it is part of.
  using Membership = std::pair<std::uint32_t, std::uint32_t>;

  /// `length` picks which length of each edge applies. `depart` is given a departure, its own
  /// arrival's time and the last arrival's time, and returns the departure's time.
  [[nodiscard]] std::vector<double> replay(Nanos GraphEdge::*length, auto&& depart) const;
  /// Calls `visit` with the index of each matched collective that an arrival or a departure is in.
  void for_each_collective(NodeRef ref, auto&& visit) const;

  const MatchedCollectives& collectives_;
  Ranks ranks_;
  std::vector<NodeRef> order_;                        // all nodes, sorted by time
  std::vector<std::vector<NodeRef>> held_by_;         // by rank and node
  std::vector<std::vector<Membership>> memberships_;  // by rank, and then sorted
};

}  // namespace laptime
