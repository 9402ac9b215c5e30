// A job's ranks, collectives and critical path as data, for JSON and CSV.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {

/// Returns `compute_ns`, `transfer_ns`, `wait_ns`, `comm_ns`, `copy_ns` and `idle_ns`.
Object breakdown_data(const Breakdown& times);

Object roster_data(const Job& job);
List ranks_data(const Job& job);
List roles_data(const Job& job);
Object traffic_data(const CollectiveTraffic& traffic);
List collectives_data(const Job& job);
List stragglers_data(const Job& job);
List clocks_data(const Job& job);
Value topology_data(const Job& job);
Value critical_path_data(const Job& job);
Object what_if_data(const Job& job);

}  // namespace laptime
