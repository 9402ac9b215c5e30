#include "laptime/analysis/steps/traced_steps.h"

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

LogUse use_in_log(StepUse use) {
  if (use == StepUse::kSteady) return LogUse::kSteady;
  if (use == StepUse::kWarmup) return LogUse::kWarmup;
  return LogUse::kIncomplete;
}

}  // namespace

StepLog log_of(const Job& job, const DeviceTable& devices) {
  StepLog log{.name = job.name,
              .format = kTraceSteps,
              .doubtful = job.doubtful(),
              .has_steps = job.has_steps(),
              .traced = job.coverage,
              .warnings = job.profile.warnings};
  log.traced_kinds = job.kinds;
  for (GroupTimes& group : log.traced_kinds->groups) group.ledger = {};
  const Roofline peaks(job, devices);
  const StepRoofline roofline = peaks.step(job.ledger);
  log.traced_device = peaks.device();
  log.setting = {join(device_names(job), ", "), roofline.dtype,
                 static_cast<double>(device_count(job))};
  if (roofline.flops) log.setting.tflops_per_step = *roofline.flops / 1e12;
  for (const RankProfile& rank : job.profile.ranks) {
    const std::vector<double> times = step_times(rank, job.stage);
    std::vector<LoggedStep>& steps = log.ranks[rank.rank];
    for (const Step& step : rank.steps) {
      if (step.use == StepUse::kOtherKind) continue;
      const auto position = static_cast<std::size_t>(&step - rank.steps.data());
      auto number = static_cast<std::int64_t>(position);
      if (step.number) number = *step.number;
      steps.push_back({.number = number,
                       .duration = to_nanos(times[position]),
                       .use = use_in_log(step.use),
                       .kind = rank.kinds[step.kind].name});
    }
  }
  return log;
}

}  // namespace laptime
