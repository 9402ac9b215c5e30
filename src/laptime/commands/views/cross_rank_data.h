// Ranks, collectives and the critical path, for programs.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {

/// `compute_ns`, `transfer_ns`, `wait_ns`, `comm_ns`, `copy_ns` and `idle_ns`.
Object breakdown_data(const Breakdown& times);
/// Of some of the job's ranks, within its stage.
Breakdown breakdown_of(const Job& job, std::span<const RankProfile* const> ranks);

Object roster_data(const Job& job);
List ranks_data(const Job& job);
List roles_data(const Job& job);
Object traffic_data(const Traffic& traffic);
List collectives_data(const Job& job);
List stragglers_data(const Job& job);
List clocks_data(const Job& job);
Value topology_data(const Job& job);
Value critical_path_data(const Job& job);
Object what_if_data(const Job& job);

/// Ranks that do the same work, and their mean.
struct Role {
  std::vector<int> ranks;
  Breakdown times;
};

std::vector<Role> roles_of(const Job& job);

}  // namespace laptime
