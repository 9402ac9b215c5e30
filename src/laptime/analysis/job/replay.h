// Plays the ranks' graphs again, together or apart, with some of their time taken away.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

struct NodeRef {
  std::uint32_t rank = 0;
  std::uint32_t node = 0;

  auto operator<=>(const NodeRef&) const = default;
};

/// The ranks' graphs, joined at their collectives on the common clock.
class JobGraph {
 public:
  explicit JobGraph(const MatchedCollectives& collectives);

  [[nodiscard]] const GraphNode& node(NodeRef ref) const {
    return ranks_[ref.rank].graph.nodes[ref.node];
  }
  [[nodiscard]] Nanos time_of(NodeRef ref) const {
    return meetings_.clocks[ref.rank].start + node(ref).time;
  }
  /// The node that set this one's time: for a departure, the last arrival before it on any rank.
  [[nodiscard]] NodeRef held_by(NodeRef ref) const { return holders_[ref.rank][ref.node]; }

  /// Each of these gives every rank's mean steady step, in nanoseconds.

  /// Collectives take only their transfer time, and no rank holds up another.
  [[nodiscard]] std::vector<double> without_waiting() const;
  /// Nothing waits for a collective.
  [[nodiscard]] std::vector<double> without_comm() const;
  /// The host takes no time, and ranks still wait for each other's devices.
  [[nodiscard]] std::vector<double> without_host() const;

 private:
  using Times = std::vector<std::vector<Nanos>>;  // by rank and node

  /// `depart` gives the time of a departure from those of the nodes before it.
  [[nodiscard]] std::vector<double> play(Nanos GraphEdge::*length, auto&& depart) const;
  /// Calls `visit` with the position of each meeting that an arrival or departure is part of.
  void for_each_meeting(NodeRef ref, auto&& visit) const;

  const MatchedCollectives& meetings_;
  Ranks ranks_;
  std::vector<NodeRef> order_;                                               // by time
  std::vector<std::vector<NodeRef>> holders_;                                // by rank and node
  std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> seats_;  // call and meeting
};

}  // namespace laptime
