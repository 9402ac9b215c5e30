#include "laptime/job/job.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/job/job_coverage.h"
#include "laptime/job/step_columns.h"
#include "laptime/trace/properties.h"

namespace laptime {
namespace {

constexpr std::size_t kMostListed = 12;

void require_rank(const Job& job, int wanted) {
  std::vector<int> ranks;
  for (const RankProfile& rank : job.profile.ranks) ranks.push_back(rank.rank);
  if (std::ranges::count(ranks, wanted) > 0) return;
  throw Error(fmt::format("{}: has no rank {}, only {}", job.name, wanted, ranges_text(ranks)));
}

void require_stage(const Job& job, const std::string& wanted) {
  std::set<std::string> names;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const auto& [name, stage] : rank.stages) {
      if (is_named(name, wanted)) return;
      names.insert("'" + name + "'");
    }
  }
  if (job.profile.step_options.marker == wanted) {
    throw Error(
        fmt::format("{}: '{}' marks the steps, so it cannot be the stage too", job.name, wanted));
  }
  throw Error(fmt::format(
      "{}: has no annotation '{}' in its steady steps; it has {}", job.name, wanted,
      names.empty() ? "none" : list_in_words({names.begin(), names.end()}, kMostListed)));
}

std::vector<double> step_samples(const Job& job) {
  std::map<std::size_t, std::vector<double>> by_step;
  const StepColumns columns(job.profile);
  for (const RankProfile& rank : job.profile.ranks) {
    const std::vector<double> times = step_times(rank, job.stage);
    for (std::size_t step = 0; step < times.size(); ++step) {
      if (rank.steps[step].use != StepUse::kSteady) continue;
      by_step[columns.of(rank, step)].push_back(times[step]);
    }
  }
  std::vector<double> samples;
  samples.reserve(by_step.size());
  for (const auto& [step, times] : by_step) samples.push_back(*mean(times));
  return samples;
}

}  // namespace

std::vector<double> step_times(const RankProfile& rank, const std::optional<std::string>& stage) {
  std::vector<double> times;
  for (const Step& step : rank.steps) times.push_back(stage ? 0 : to_double(step.duration));
  for (const auto& [name, totals] : rank.stages) {
    if (!stage || !is_named(name, *stage)) continue;
    for (const auto& [step, time] : totals.by_step) {
      if (step < times.size()) times[step] += to_double(time);
    }
  }
  return times;
}

bool Job::has_steps() const {
  return std::ranges::none_of(profile.ranks, [](const RankProfile& rank) {
    return rank.step_source == StepSource::kWholeCapture;
  });
}

bool Job::doubtful() const {
  return std::ranges::any_of(profile.ranks, &RankProfile::doubtful);
}

bool Job::host_only() const {
  return std::ranges::all_of(profile.ranks,
                             [](const RankProfile& rank) { return rank.devices.empty(); });
}

std::string Job::framework() const {
  const auto& properties = profile.ranks.front().properties;
  const auto stated = properties.find(kFrameworkProperty);
  return stated == properties.end() ? kPyTorch : stated->second;
}

Job make_job(std::string name, Profile profile, const Selection& selection) {
  Job job{std::move(name), std::move(profile), selection.stage};
  if (selection.rank) require_rank(job, *selection.rank);
  job.roster = call_roll(job.profile, job.name, selection.rank);
  job.team = work_out_teamwork(job.profile, job.name, selection);
  std::erase_if(job.profile.ranks, [&](const RankProfile& rank) { return !selection.has(rank); });
  job.ledger = mean_ledger(pointers(job.profile.ranks));
  if (job.stage) {
    require_stage(job, *job.stage);
    job.ledger = only_stage(std::move(job.ledger), *job.stage);
  }
  job.samples = step_samples(job);
  job.coverage = coverage_of(job);
  return job;
}

const MemoryProfile* peak_memory(const Job& job) {
  const MemoryProfile* highest = nullptr;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const MemoryProfile& memory : rank.memory) {
      if (highest == nullptr || memory.peak_allocated > highest->peak_allocated) highest = &memory;
    }
  }
  return highest;
}

double mean_over_ranks(const Job& job, double RankProfile::*figure) {
  double total = 0;
  for (const RankProfile& rank : job.profile.ranks) total += rank.*figure;
  return total / static_cast<double>(job.profile.ranks.size());
}

bool sees_host(const Job& job) {
  return job.host_only() || mean_over_ranks(job, &RankProfile::launches) > 0;
}

std::size_t device_count(const Job& job) {
  std::size_t traced = 0;
  for (const RankProfile& rank : job.profile.ranks) traced += rank.ledgers.size();
  const Roster& roster = job.roster;
  const std::size_t ranks = roster.world_size
                                ? static_cast<std::size_t>(*roster.world_size)
                                : roster.traced + roster.missing.size() + roster.left_out.size();
  return std::max(ranks, roster.traced) * traced / job.profile.ranks.size();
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
