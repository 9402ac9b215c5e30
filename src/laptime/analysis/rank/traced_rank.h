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
  const std::vector<Category>& categories;  ///< The category of each work, from its name.
  const std::vector<bool>& is_background;   ///< For each work, whether it is another thread's.
  const Links& links;
  const Steps& steps;
  const HostContext& host;
  const HostActivity& activity;
  const CollectiveArguments& collectives;

  /// Returns null for work that has no recorded launch.
  [[nodiscard]] const Call* launch_of(Row work) const {
    if (links.launch[work] == kNoRow) return nullptr;
    return &trace.calls[links.launch[work]];
  }
  [[nodiscard]] bool is_replayed(Row work) const {
    const Call* launch = launch_of(work);
    return launch != nullptr && launch->kind == CallKind::kGraphLaunch;
  }
  [[nodiscard]] Context context_of(Row work) const {
    return host.of_work(work, links.launch[work]);
  }
};

}  // namespace laptime
