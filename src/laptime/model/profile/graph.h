// What depended on what within a rank, cut down to the moments at which other ranks matter.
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

/// A moment. A departure from a collective has no edges: it follows from the arrivals of all ranks.
struct GraphNode {
  Nanos time{};  ///< From the start of the capture.
  NodeKind kind = NodeKind::kPlain;
  std::uint32_t index = 0;    ///< Of the collective's call, or of the step that begins.
  std::uint32_t held_by = 0;  ///< The earlier node that set its time; for a departure, its arrival.

  bool operator==(const GraphNode&) const = default;
};

/// `to` comes at least `length` after `from`.
struct GraphEdge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos length{};
  Nanos without_host{};  ///< Were the host to take no time.

  bool operator==(const GraphEdge&) const = default;
};

struct PathActivity {
  PathKind kind = PathKind::kHost;
  std::string scope;

  auto operator<=>(const PathActivity&) const = default;
};

/// Time within steady steps that passed between `node` and the one that held it.
struct Stretch {
  std::uint32_t node = 0;
  std::uint32_t activity = 0;
  Nanos time{};

  bool operator==(const Stretch&) const = default;
};

/// Empty for a rank with no device work.
struct Graph {
  std::vector<GraphNode>
      nodes;  ///< Each after those that it depends on; first, the capture's start.
  std::vector<GraphEdge> edges;  ///< By `to`.
  std::vector<PathActivity> activities;
  std::vector<Stretch> stretches;  ///< By node.

  bool operator==(const Graph&) const = default;
};

}  // namespace laptime
