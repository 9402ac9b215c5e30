// A rank's ledgers: one for each device, or the host's where no device did work.
#pragma once

#include "laptime/analysis/host_context.h"
#include "laptime/analysis/idle.h"
#include "laptime/analysis/ledger_builder.h"

namespace laptime {

/// What is known of a trace before its ledgers are drawn up.
struct RankFacts {
  const Trace& trace;
  const std::vector<Category>& categories;  ///< Of each work, from its name.
  const Links& links;
  const Steps& steps;
  const HostContext& host;
  const HostActivity& activity;
};

std::vector<Ledger> device_ledgers(const RankFacts& rank, ScopeTimes& scope_times);

/// Operators stand in for kernels, each for the time outside its children.
Ledger host_ledger(const RankFacts& rank, ScopeTimes& scope_times);

}  // namespace laptime
