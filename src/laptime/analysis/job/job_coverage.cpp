#include "laptime/analysis/job/job_coverage.h"

namespace laptime {
namespace {

double steady_mean(const RankProfile& rank, const std::vector<double>& times) {
  double total = 0;
  for (std::size_t step = 0; step < times.size(); ++step) {
    if (rank.steps[step].use == StepUse::kSteady) total += times[step];
  }
  return total / static_cast<double>(rank.steady_count());
}

void add_rank_coverage(const Job& job, const RankProfile& rank, Coverage& coverage) {
  const double share = 1 / static_cast<double>(job.profile.ranks.size());
  const double whole = steady_mean(rank, step_times(rank, std::nullopt));
  const double selected = steady_mean(rank, step_times(rank, job.stage));
  coverage.counted += share * static_cast<double>(rank.steady_count());
  coverage.slowest_rank = std::max(coverage.slowest_rank, selected);
  coverage.is_inferred = coverage.is_inferred || rank.step_source == StepSource::kPeriod;
  coverage.steps_by_rank.push_back(static_cast<double>(rank.steps.size()));
  std::size_t begun = 0;
  for (const Step& step : rank.steps) {
    if (step.use != StepUse::kNoWork) ++begun;
    if (step.use == StepUse::kSteady) continue;
    // A stage is timed only in steady steps, so all of another step's excess may be the stage's.
    const double excess = to_double(step.duration) - whole;
    LeftOutStep left{.reason = LeftOutFor::kNoEnd, .time = selected + excess, .weight = share};
    if (step.use == StepUse::kWarmup) {
      left.reason = LeftOutFor::kWarmup;
      left.place = begun - 1;
      left.is_explained = job.profile.step_options.skip || to_double(step.compiling) >= excess / 2;
    } else if (step.use == StepUse::kLostKernels) {
      left.reason = LeftOutFor::kLostKernels;
    } else {
      left.is_explained = step.use == StepUse::kNoWork || &step != &rank.steps.back();
    }
    coverage.left_out.push_back(left);
  }
}

}  // namespace

Coverage coverage_of(const Job& job) {
  Coverage coverage{.ranks = job.profile.ranks.size(),
                    .devices = static_cast<double>(device_count(job)),
                    .is_trace = true,
                    .is_host_only = job.host_only(),
                    .launches = mean_over_ranks(job, &RankProfile::launches),
                    .marker = job.profile.step_options.marker.value_or("")};
  for (const RankProfile& rank : job.profile.ranks) add_rank_coverage(job, rank, coverage);
  return coverage;
}

}  // namespace laptime
