#include "laptime/profile/job.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/profile/ledger_sum.h"

namespace laptime {
namespace {

constexpr std::size_t kMostListed = 12;

void select_rank(Job& job, int wanted) {
  std::vector<std::string> ranks;
  for (const RankProfile& rank : job.profile.ranks) ranks.push_back(std::to_string(rank.rank));
  std::erase_if(job.profile.ranks, [&](const RankProfile& rank) { return rank.rank != wanted; });
  if (job.profile.ranks.empty()) {
    throw Error(fmt::format("{}: has no rank {}, only {}", job.name, wanted,
                            list_in_words(ranks, kMostListed)));
  }
}

void require_stage(const Job& job, const std::string& wanted) {
  std::set<std::string> names;
  for (const RankProfile& rank : job.profile.ranks) {
    if (rank.stages.contains(wanted)) return;
    for (const auto& [name, stage] : rank.stages) names.insert("'" + name + "'");
  }
  throw Error(fmt::format(
      "{}: has no annotation '{}' in its steady steps; it has {}", job.name, wanted,
      names.empty() ? "none" : list_in_words({names.begin(), names.end()}, kMostListed)));
}

Ledger mean_ledger(const Profile& profile) {
  LedgerSum sum;
  Wide steps = 0;
  std::size_t count = 0;
  for (const RankProfile& rank : profile.ranks) {
    for (const Ledger& ledger : rank.ledgers) {
      if (profile.ranks.size() == 1 && rank.ledgers.size() == 1) return ledger;
      for (const Line& line : ledger.lines) sum.add(line.key, line);
      steps += ledger.step.count();
      ++count;
    }
  }
  return sum.divided_by(count, rounded_mean(steps, static_cast<Wide>(count)));
}

Nanos step_time(const RankProfile& rank, std::size_t step,
                const std::optional<std::string>& stage) {
  if (!stage) return rank.steps[step].duration;
  const auto found = rank.stages.find(*stage);
  if (found == rank.stages.end() || !found->second.by_step.contains(step)) return 0ns;
  return found->second.by_step.at(step);
}

std::vector<double> step_samples(const Job& job) {
  std::map<std::size_t, std::vector<double>> by_step;
  for (const RankProfile& rank : job.profile.ranks) {
    for (std::size_t step = 0; step < rank.steps.size(); ++step) {
      if (rank.steps[step].use != StepUse::kSteady) continue;
      by_step[step].push_back(to_double(step_time(rank, step, job.stage)));
    }
  }
  std::vector<double> samples;
  samples.reserve(by_step.size());
  for (const auto& [step, times] : by_step) samples.push_back(*mean(times));
  return samples;
}

}  // namespace

bool Job::has_steps() const {
  return std::ranges::none_of(profile.ranks, [](const RankProfile& rank) {
    return rank.step_source == StepSource::kWholeCapture;
  });
}

bool Job::host_only() const {
  return std::ranges::all_of(profile.ranks,
                             [](const RankProfile& rank) { return rank.devices.empty(); });
}

Job make_job(std::string name, Profile profile, const Selection& selection) {
  Job job{std::move(name), std::move(profile), selection.stage};
  if (selection.rank) select_rank(job, *selection.rank);
  job.ledger = mean_ledger(job.profile);
  if (job.stage) {
    require_stage(job, *job.stage);
    job.ledger = only_stage(std::move(job.ledger), *job.stage);
  }
  job.samples = step_samples(job);
  return job;
}

std::vector<std::string> device_names(const Job& job) {
  std::set<std::string> names;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const DeviceProfile& device : rank.devices) {
      if (!device.name.empty()) names.insert(device.name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace laptime
