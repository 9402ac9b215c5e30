// A job's ledger summed in the ways that reports show it: by annotation, by rank and by role.
#pragma once

#include <map>
#include <span>

#include "laptime/model/job.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {

/// The amounts per step inside one annotation, as means over ranks.
struct StageTotals {
  Nanos time{};  ///< Of the ledger's lines.
  Nanos idle{};  ///< The part of `time` in which the device is idle.
  Nanos host{};  ///< The annotation's own duration on the host.
  double calls = 0;
};

/// Returns the totals of each annotation, by its name. Annotations nest, so these overlap. `ledger`
/// is the job's own, or that of its steps at another mix.
std::map<std::string, StageTotals> stage_totals(const Job& job, const Ledger& ledger);
/// Returns the same totals, the longest first.
std::vector<std::pair<std::string, StageTotals>> longest_stages(const Job& job);

/// Returns the mean over some of the job's ranks, within the job's stage if it has one.
Breakdown breakdown_of(const Job& job, std::span<const RankProfile* const> ranks);

/// Ranks that do the same work, and their mean.
struct RoleTotals {
  std::vector<int> ranks;
  Breakdown times;
};

std::vector<RoleTotals> role_totals(const Job& job);

}  // namespace laptime
