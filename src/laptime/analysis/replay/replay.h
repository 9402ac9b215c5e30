// The one simulator. It visits a graph's nodes in their recorded order, and gives each the earliest
// time that its edges allow. A departure from a collective has no edges: a rule gives its time from
// the arrivals. Every prediction is a replay with other edges, or with another rule.
#pragma once

#include <functional>

#include "laptime/model/joined_graph.h"

namespace laptime {

struct ReplayEdge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos length{};
  bool is_carried = false;  ///< `from` is in the round before.
};

/// What a rank waits for in a collective.
enum class Waiting : std::uint8_t {
  kAsRecorded,   ///< The ranks start when they did, and then as the next.
  kForAll,       ///< The last rank to arrive, and then the transfer.
  kForTransfer,  ///< Only the transfer, so no rank holds up another.
  kForNothing,
};

/// A graph as it is to be replayed.
struct GraphEdit {
  std::vector<std::vector<ReplayEdge>> edges;  ///< By rank, and then sorted by `to`.
  Waiting waiting = Waiting::kForAll;
  /// If it is set, it gives the factor on the transfer of a departure.
  std::function<double(const CollectiveNode&)> transfer_factor;
  int rounds = 1;  ///< How often the steps are run, one round after another.
};

/// The length in nanoseconds of each steady step of each rank.
using StepLengths = std::vector<std::vector<double>>;

/// Returns the steps of the last round.
StepLengths replay(const JoinedGraph& graph, const GraphEdit& edit);

}  // namespace laptime
