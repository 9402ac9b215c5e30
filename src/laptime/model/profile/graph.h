// A rank's dependency graph, cut down to the moments at which other ranks matter.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "laptime/base/names.h"
#include "laptime/base/time.h"

namespace laptime {

enum class PathKind : std::uint8_t { kHost, kQueue, kCompute, kCopy, kComm, kUnknown };

template <>
inline constexpr std::array kNames<PathKind>{"host", "queue", "compute", "copy", "comm", "unknown"};

enum class NodeKind : std::uint8_t { kPlain, kArrival, kDeparture, kBoundary };

template <>
inline constexpr std::array kNames<NodeKind>{"", "arrival", "departure", "boundary"};

/// A moment in the capture. A departure from a collective has no edges, since its time follows from
/// the arrivals of all ranks.
struct GraphNode {
  Nanos time{};  ///< From the start of the capture.
  NodeKind kind = NodeKind::kPlain;
  std::uint32_t index = 0;    ///< Numbers the collective's call, or the step that begins.
  std::uint32_t held_by = 0;  ///< The earlier node that set its time; for a departure, its arrival.

  bool operator==(const GraphNode&) const = default;
};

/// A dependency: the node `to` comes at least `length` after the node `from`.
struct GraphEdge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos length{};
  Nanos without_host{};  ///< The length if the host took no time.

  bool operator==(const GraphEdge&) const = default;
};

struct PathActivity {
  PathKind kind = PathKind::kHost;
  std::string scope;

  auto operator<=>(const PathActivity&) const = default;
};

/// Time within steady steps that one activity took between `node` and its `held_by` node.
struct PathSegment {
  std::uint32_t node = 0;
  std::uint32_t activity = 0;
  Nanos time{};

  bool operator==(const PathSegment&) const = default;
};

/// The graph is empty for a rank with no device work, and for a server that waited for requests.
struct Graph {
  /// The first is the capture's start, and each comes after the nodes that it depends on.
  std::vector<GraphNode> nodes;
  std::vector<GraphEdge> edges;  ///< Sorted by `to`.
  std::vector<PathActivity> activities;
  std::vector<PathSegment> segments;  ///< Sorted by node.

  bool operator==(const Graph&) const = default;
};

}  // namespace laptime
