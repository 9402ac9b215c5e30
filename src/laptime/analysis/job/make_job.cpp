#include "laptime/analysis/job/make_job.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/job/cross_rank.h"
#include "laptime/analysis/job/job_kinds.h"
#include "laptime/analysis/job/rank_inventory.h"
#include "laptime/analysis/job/step_columns.h"
#include "laptime/analysis/rank/ledger_check.h"
#include "laptime/analysis/replay/forecast.h"
#include "laptime/analysis/steps/coverage.h"
#include "laptime/analysis/steps/selection.h"
#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

std::vector<int> rank_numbers(const Profile& profile) {
  std::vector<int> numbers;
  for (const RankProfile& rank : profile.ranks) numbers.push_back(rank.rank);
  return numbers;
}

void require_stage(const Job& job, const std::string& wanted) {
  std::set<std::string> names;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const auto& [name, stage] : rank.stages) {
      if (is_named(name, wanted)) return;
      names.insert(name);
    }
  }
  if (job.profile.step_options.marker == wanted) {
    throw Error(
        fmt::format("{}: '{}' marks the steps, so it cannot be the stage too", job.name, wanted));
  }
  throw Error(fmt::format("{}: has no annotation '{}' in its steady steps; it has {}", job.name,
                          wanted, list_of_choices(names)));
}

/// Returns the time of each steady step, as a mean over the ranks that have it.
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
  for (const auto& [step, times] : by_step) samples.push_back(mean(times).value());
  return samples;
}

}  // namespace

Job make_job(std::string name, Profile profile, const Selection& selection) {
  Job job{std::move(name), std::move(profile), selection.stage};
  if (selection.rank) require_rank(job.name, rank_numbers(job.profile), *selection.rank);
  job.inventory = drop_unusable_ranks(job.profile, job.name, selection.rank);
  job.kind = selection.kind;
  if (job.kind) {
    select_kind(job.name, *job.kind, job.profile);
    if (selection.rank) {
      require_rank(job.name + "'s '" + *job.kind + "'", rank_numbers(job.profile), *selection.rank);
    }
  }
  job.cross_rank = analyze_across_ranks(job.profile, job.name, selection);
  std::erase_if(job.profile.ranks, [&](const RankProfile& rank) { return !selection.has(rank); });
  job.ledger = mean_ledger(pointers(job.profile.ranks));
  if (job.stage) {
    require_stage(job, *job.stage);
    job.ledger = only_stage(std::move(job.ledger), *job.stage);
  }
  check_ledger(job.ledger);
  job.samples = step_samples(job);
  job.kinds = kinds_of(job);
  job.coverage = coverage_of(job);
  job.predicted_unprofiled_step = predict_unprofiled_step(job);
  return job;
}

}  // namespace laptime
