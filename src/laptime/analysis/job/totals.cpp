#include "laptime/analysis/job/totals.h"

#include <set>

#include "laptime/analysis/job/roles.h"

namespace laptime {

std::map<std::string, StageTotals> stage_totals(const Job& job, const Ledger& ledger) {
  std::map<std::string, StageTotals> totals;
  for (const Line& line : ledger.lines) {
    // An annotation may enclose itself, and then its time still counts once.
    const std::set<std::string> names(line.key.scope.begin(), line.key.scope.end());
    for (const std::string& name : names) {
      totals[name].time += line.time;
      if (line.key.category == Category::kIdle) totals[name].idle += line.time;
    }
  }
  const auto ranks = std::ssize(job.profile.ranks);
  for (const RankProfile& rank : job.profile.ranks) {
    for (const auto& [name, stage] : rank.stages) {
      if (job.stage && !totals.contains(name)) continue;  // it lies outside the selected stage
      totals[name].host += stage.host / ranks;
      totals[name].calls += stage.calls / static_cast<double>(ranks);
    }
  }
  return totals;
}

std::vector<std::pair<std::string, StageTotals>> longest_stages(const Job& job) {
  const std::map<std::string, StageTotals> totals = stage_totals(job, job.ledger);
  std::vector<std::pair<std::string, StageTotals>> stages(totals.begin(), totals.end());
  std::ranges::stable_sort(stages, std::greater(),
                           [](const auto& stage) { return stage.second.time; });
  return stages;
}

Breakdown breakdown_of(const Job& job, std::span<const RankProfile* const> ranks) {
  if (ranks.size() == job.profile.ranks.size()) return breakdown(job.ledger);
  if (job.stage) return breakdown(only_stage(mean_ledger(ranks), *job.stage));
  // One ledger is its own mean, which saves making one for each of very many ranks.
  if (ranks.size() == 1 && ranks[0]->ledgers.size() == 1) return breakdown(ranks[0]->ledgers[0]);
  return breakdown(mean_ledger(ranks));
}

std::vector<RoleTotals> role_totals(const Job& job) {
  std::vector<RoleTotals> roles;
  for (const std::vector<std::uint32_t>& positions : find_roles(job.profile.ranks)) {
    RoleTotals& role = roles.emplace_back();
    std::vector<const RankProfile*> ranks;
    for (const std::uint32_t position : positions) {
      const RankProfile& rank = job.profile.ranks[position];
      ranks.push_back(&rank);
      role.ranks.push_back(rank.rank);
    }
    role.times = breakdown_of(job, ranks);
  }
  return roles;
}

}  // namespace laptime
