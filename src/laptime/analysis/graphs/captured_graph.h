// What was launched into a CUDA or HIP graph, and by which operators.
//
// A replay's kernels have one launch and no operator. But the launches that made the graph were
// ordinary ones, and so are those of an eager run of the same model.
#pragma once

#include "laptime/analysis/rank/host_context.h"
#include "laptime/analysis/rank/work_signature.h"

namespace laptime {

/// It refers to nothing in its trace, since it may describe the replays of any other.
struct GraphLaunch {
  WorkKey key;         ///< It has no ids.
  std::string kernel;  ///< Empty if that was not recorded, as with CUDA.
  std::string owner;
  Inputs inputs;
  GridSize grid{};
  Row instance = kNoRow;  ///< The launches of one call of an operator share this.
  Instruction place;      ///< All but its operation, which depends on the kernel.
};

struct CapturedGraph {
  std::vector<GraphLaunch> launches;
  std::int64_t tokens = 0;  ///< The size that it was captured for; 0 if unknown.
};

/// Makes graphs of runs of a trace's launches.
class GraphMaker {
 public:
  GraphMaker(const Trace& trace, const Links& links);

  /// Returns the graphs that were captured in the trace, in order.
  [[nodiscard]] std::vector<CapturedGraph> captured() const;
  /// Returns the graph that these rows of work, which have launches, would make.
  [[nodiscard]] CapturedGraph of_work(std::span<const Row> rows) const;

 private:
  [[nodiscard]] GraphLaunch launch_of(const Call& call, const Scope& outer) const;

  const Trace& trace_;
  const Links& links_;
  HostContext host_;
};

/// Returns how many graphs were captured in a trace.
std::int64_t count_captures(const Trace& trace);

}  // namespace laptime
