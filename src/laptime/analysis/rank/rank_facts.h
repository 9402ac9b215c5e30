// What is known of a trace before its ledgers and tables are drawn up.
#pragma once

#include "laptime/analysis/rank/collective_arguments.h"
#include "laptime/analysis/rank/host_context.h"
#include "laptime/analysis/rank/idle.h"
#include "laptime/analysis/rank/steps.h"

namespace laptime {

struct RankFacts {
  const Trace& trace;
  Interval capture;
  const std::vector<Category>& categories;  ///< Of each work, from its name.
  const Links& links;
  const Steps& steps;
  const HostContext& host;
  const HostActivity& activity;
  const CollectiveArguments& collectives;

  /// Null for unlinked work.
  [[nodiscard]] const Call* launch_of(Row work) const {
    return links.launch[work] == kNoRow ? nullptr : &trace.calls[links.launch[work]];
  }
  [[nodiscard]] Context context_of(Row work) const {
    return host.of_work(work, links.launch[work]);
  }
};

}  // namespace laptime
