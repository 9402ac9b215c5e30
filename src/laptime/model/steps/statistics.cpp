#include "laptime/model/steps/statistics.h"

namespace laptime {

std::vector<double> StepStatistics::times() const {
  std::vector<double> all;
  all.reserve(samples.size());
  for (const StepSample& sample : samples) all.push_back(sample.time);
  return all;
}

bool StepStatistics::counts_profiled_steps() const {
  return std::ranges::count(log.warnings, "profiled-steps", &Warning::code) > 0;
}

std::optional<double> StepStatistics::tflops_per_step() const {
  if (log.setting.tflops_per_step || !tflops || !timed) return log.setting.tflops_per_step;
  return *tflops * to_double(step) / 1e9;
}

}  // namespace laptime
