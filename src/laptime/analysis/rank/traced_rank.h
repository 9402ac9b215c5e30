// One rank's trace, with all that has been worked out from it before its ledgers and tables are
// built.
#pragma once

#include "laptime/analysis/rank/collective_arguments.h"
#include "laptime/analysis/rank/host_context.h"
#include "laptime/analysis/rank/idle.h"
#include "laptime/analysis/rank/steps.h"

namespace laptime {

struct TracedRank {
  const Trace& trace;
  Interval capture;
  std::span<const Nanos> host_ends;        ///< As in Extents.
  const PagedTable<Category>& categories;  ///< The category of each work, from its name.
  const PagedTable<bool>& is_background;   ///< For each work, whether it is another thread's.
  const Links& links;
  const Steps& steps;
  const HostContext& host;
  const HostActivity& activity;
  const CollectiveArguments& collectives;

  [[nodiscard]] std::optional<Call> launch_of(Row work) const {
    return links.launch_of(trace, work);
  }
  [[nodiscard]] bool is_replayed(Row work) const {
    const Row launch = links.launch[work];
    return launch != kNoRow && trace.calls[launch].kind == CallKind::kGraphLaunch;
  }
  [[nodiscard]] Context context_of(Row work) const {
    return host.of_work(work, links.launch[work]);
  }
  /// Returns the context that decides the work's ledger line.
  [[nodiscard]] Context line_context_of(Row work) const {
    Context context = context_of(work);
    // An operator around a replay is not the operator of the graph's kernels.
    if (is_replayed(work) && trace.work[work].instruction == InstructionId{}) {
      context.inner = context.owner = kNoRow;
    }
    return context;
  }
};

}  // namespace laptime
