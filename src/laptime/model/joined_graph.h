// The dependency graphs of a job's ranks, joined at their collectives so that they can be replayed.
#pragma once

#include <vector>

#include "laptime/base/time.h"

namespace laptime {

struct NodeRef {
  std::uint32_t rank = 0;  ///< A position among the job's ranks.
  std::uint32_t node = 0;

  auto operator<=>(const NodeRef&) const = default;
};

/// A steady step, as the boundary nodes at its two ends.
struct StepNodes {
  std::uint32_t step = 0;
  std::uint32_t start = 0;
  std::uint32_t end = 0;
};

struct JoinedRank {
  std::size_t node_count = 0;
  Nanos start{};  ///< Of its capture, after the earliest rank's.
  std::vector<StepNodes> steps;
};

/// A rank's arrival at a collective, or its departure.
struct CollectiveNode {
  NodeRef ref;
  std::uint32_t call = 0;
  std::vector<std::uint32_t> collectives;  ///< The matched collectives that the call is part of.
  bool is_departure = false;

  // The rest is of a departure, as it was recorded.
  std::uint32_t arrival = 0;  ///< The rank's own.
  NodeRef last_arrival;       ///< On any rank, before the departure.
  Nanos after_last{};         ///< The time since `last_arrival`.
  /// That time, less any waiting for a rank whose clock does not show it arriving in time.
  Nanos after_all{};
  Nanos transfer{};  ///< The whole call, if it was not matched.
};

/// It has no edges, since each replay brings its own.
struct JoinedGraph {
  std::vector<JoinedRank> ranks;
  std::vector<NodeRef> order;                    ///< All nodes, by their recorded times.
  std::vector<CollectiveNode> collective_nodes;  ///< In that order too.
  std::size_t collective_count = 0;
};

}  // namespace laptime
