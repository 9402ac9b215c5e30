// The dependency graph of a few of a rank's steps, in which every edge knows its ledger line.
#pragma once

#include "laptime/model/profile/graph.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

enum class EdgeKind : std::uint8_t {
  kOrder,       ///< One thing merely comes after another.
  kHost,        ///< The host's own time.
  kUploading,   ///< The host's time in a call that uploads pageable memory, or waits for that.
  kWait,        ///< The host waits for work.
  kUploadWait,  ///< It does so in a call of the kind `kUploading`.
  kLaunch,      ///< A launch is on its way to the device.
  kQueue,       ///< The device goes from one piece of work to the next.
  kUnknown,     ///< Idle time before work whose launch was not recorded.
  kWork,
};

template <>
inline constexpr std::array kNames<EdgeKind>{"",       "host",  "uploading", "wait", "upload-wait",
                                             "launch", "queue", "unknown",   "work"};

/// A dependency: the node `to` comes at least `length` after the node `from`.
struct StepEdge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos length{};
  EdgeKind kind = EdgeKind::kOrder;
  /// Work has its own line. The host's time has the line of idle time that it would be charged to.
  std::uint32_t line = 0;
  Nanos profiler{};         ///< The part of `length` that the profiler is estimated to have added.
  bool is_carried = false;  ///< `from` is in the round before, when the steps run as a loop.

  bool operator==(const StepEdge&) const = default;
};

/// The steps follow each other, whether or not they did in the capture, and the first follows the
/// last. Node 0 is the boundary before the first step. The graph is empty for a rank with no device
/// work, or with too much in one step.
struct StepGraph {
  std::vector<GraphNode> nodes;
  std::vector<StepEdge> edges;  ///< Sorted by `to`.
  std::vector<LineKey> lines;   ///< The first is empty.

  bool operator==(const StepGraph&) const = default;
};

}  // namespace laptime
