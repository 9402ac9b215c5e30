// The steps of a trace and of a log are each put into one plain form, RankSteps. `add_ranks` does
// all of the counting on that form.
#include "laptime/analysis/steps/coverage.h"

#include "laptime/analysis/steps/after_trace.h"
#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/check.h"

namespace laptime {
namespace {

// Compiling explains a warm-up step if it took at least this share of the step's extra time.
constexpr double kMinCompilingShare = 0.5;

/// One step, or one line of a log that is a mean of several steps.
struct CoveredStep {
  std::optional<ExclusionReason> left_out_for;  ///< Absent for a step that is in the mean.
  double time = 0;
  std::optional<double> excess;  ///< As in ExcludedStep.
  std::int64_t covers = 1;
  bool restarts = false;
  bool is_explained = false;  ///< As in ExcludedStep.
  std::uint32_t kind = 0;
};

struct RankSteps {
  double mean_step = 0;
  std::vector<CoveredStep> steps;
};

void add_ranks(const std::vector<RankSteps>& ranks, Coverage& coverage) {
  CHECK(!ranks.empty());
  const auto rank_count = static_cast<double>(ranks.size());
  double counted = 0;
  for (const RankSteps& rank : ranks) {
    double steps = 0;
    std::size_t process = 0;
    std::map<std::uint32_t, std::size_t> places;  // each kind warms up on its own
    for (const CoveredStep& step : rank.steps) {
      const auto covers = static_cast<double>(step.covers);
      steps += covers;
      if (step.restarts) {
        ++process;
        places.clear();
      }
      if (!step.left_out_for) {
        counted += covers;
        continue;
      }
      coverage.left_out.push_back({.reason = *step.left_out_for,
                                   .time = step.time,
                                   .weight = covers / rank_count,
                                   .is_explained = step.is_explained,
                                   .is_mean = step.covers > 1,
                                   .excess = step.excess,
                                   .process = process,
                                   .place = places[step.kind]});
      // A profiler may run at any time, so its steps say nothing of how far warm-up has come.
      if (step.left_out_for != ExclusionReason::kProfiler) ++places[step.kind];
    }
    coverage.steps_by_rank.push_back(steps);
    coverage.processes = std::max(coverage.processes, process + 1);
    coverage.slowest_rank = std::max(coverage.slowest_rank, rank.mean_step);
  }
  coverage.ranks = ranks.size();
  coverage.counted = counted / rank_count;
}

double steady_mean(const RankProfile& rank, const std::optional<std::string>& stage) {
  const std::vector<double> times = step_times(rank, stage);
  double total = 0;
  for (std::size_t step = 0; step < times.size(); ++step) {
    if (rank.steps[step].use == StepUse::kSteady) total += times[step];
  }
  return total / static_cast<double>(rank.steady_count());
}

/// Returns the mean steady step of each kind. A kind with none gets that of all steps.
std::vector<double> usual_lengths(const RankProfile& rank) {
  std::vector<WeightedMean> by_kind(rank.kinds.size());
  for (const Step& step : rank.steps) {
    if (step.use == StepUse::kSteady) by_kind[step.kind].add(to_double(step.duration), 1);
  }
  const double of_all = steady_mean(rank, std::nullopt);
  std::vector<double> lengths;
  lengths.reserve(by_kind.size());
  for (const WeightedMean& own : by_kind) lengths.push_back(own.mean().value_or(of_all));
  return lengths;
}

RankSteps traced_rank_steps(const Job& job, const RankProfile& rank) {
  const std::vector<double> usual = usual_lengths(rank);
  RankSteps result{.mean_step = steady_mean(rank, job.stage)};
  for (const Step& step : rank.steps) {
    // A stage is timed only in steady steps, so all of another step's excess may be the stage's.
    const double excess = to_double(step.duration) - usual[step.kind];
    CoveredStep covered{.time = result.mean_step + excess, .kind = step.kind};
    switch (step.use) {
      case StepUse::kSteady: break;
      case StepUse::kOtherKind: continue;
      case StepUse::kWarmup:
        covered.left_out_for = ExclusionReason::kWarmup;
        covered.is_explained = job.profile.step_options.skip ||
                               to_double(step.compiling) >= kMinCompilingShare * excess;
        break;
      case StepUse::kLostKernels: covered.left_out_for = ExclusionReason::kLostKernels; break;
      case StepUse::kNoWork:
      case StepUse::kIncomplete:
        covered.left_out_for = ExclusionReason::kNoEnd;
        covered.is_explained = step.use == StepUse::kNoWork || &step != &rank.steps.back();
        break;
    }
    result.steps.push_back(covered);
  }
  return result;
}

std::optional<ExclusionReason> left_out_reason(LogUse use) {
  if (use == LogUse::kSteady) return std::nullopt;
  if (use == LogUse::kWarmup) return ExclusionReason::kWarmup;
  if (use == LogUse::kEarlierRun) return ExclusionReason::kEarlierRun;
  if (use == LogUse::kAfterTrace) return ExclusionReason::kAfterTrace;
  return ExclusionReason::kProfiler;
}

RankSteps logged_rank_steps(const std::vector<LoggedStep>& steps, Nanos mean_step, bool has_skip,
                            bool is_of_hook) {
  RankSteps result{.mean_step = to_double(mean_step)};
  const double hidden = is_of_hook ? time_hidden_after_trace(steps) : 0;
  for (const LoggedStep& step : steps) {
    // What laptime's own profiler adds to a step is no loss of the program's.
    std::optional<double> excess;
    if (is_of_hook && step.use == LogUse::kProfiled) excess = 0;
    if (step.use == LogUse::kAfterTrace) excess = hidden;
    result.steps.push_back(
        {.left_out_for = left_out_reason(step.use),
         .time = to_double(step.duration.value()),
         .excess = excess,
         .covers = step.covers,
         .restarts = step.restarts,
         .is_explained = (has_skip || step.is_known_warmup) && step.use == LogUse::kWarmup});
  }
  return result;
}

}  // namespace

Coverage coverage_of(const Job& job) {
  Coverage coverage{.devices = static_cast<double>(device_count(job)),
                    .is_trace = true,
                    .is_host_only = job.host_only(),
                    .launches = mean_over_ranks(job, &RankProfile::launches),
                    .marker = job.profile.step_options.marker.value_or("")};
  std::vector<RankSteps> ranks;
  for (const RankProfile& rank : job.profile.ranks) {
    ranks.push_back(traced_rank_steps(job, rank));
    if (rank.step_source == StepSource::kPeriod || rank.step_source == StepSource::kPasses) {
      coverage.is_inferred = true;
    }
  }
  add_ranks(ranks, coverage);
  return coverage;
}

Coverage coverage_of(const StepStatistics& stats, bool has_skip) {
  const StepLog& log = stats.log;
  // A trace knows more of its steps than their logged form holds, so its coverage comes with it.
  if (log.traced) return *log.traced;
  Coverage coverage{.devices = log.setting.devices.value_or(0),
                    .between = to_double(stats.between.value_or(0ns)),
                    .last_error = log.last_error};
  std::vector<RankSteps> ranks;
  for (const auto& [rank, steps] : log.ranks) {
    ranks.push_back(logged_rank_steps(steps, stats.by_rank.at(rank), has_skip, log.is_of_hook()));
  }
  add_ranks(ranks, coverage);
  return coverage;
}

}  // namespace laptime
