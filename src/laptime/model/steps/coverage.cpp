#include "laptime/model/steps/coverage.h"

#include <algorithm>
#include <iterator>

#include "laptime/base/check.h"

namespace laptime {

double Coverage::steps() const {
  double all = counted;
  for (const ExcludedStep& step : left_out) all += step.weight;
  return all;
}

Coverage mean_coverage(std::span<const Coverage> repeats) {
  CHECK(!repeats.empty());
  const double share = 1 / static_cast<double>(repeats.size());
  Coverage mean = repeats[0];
  mean.left_out.clear();
  mean.steps_by_rank.clear();
  mean.counted = mean.slowest_rank = mean.between = mean.launches = 0;
  for (const Coverage& repeat : repeats) {
    mean.counted += share * repeat.counted;
    mean.slowest_rank += share * repeat.slowest_rank;
    mean.between += share * repeat.between;
    mean.launches += share * repeat.launches;
    for (ExcludedStep step : repeat.left_out) {
      step.weight *= share;
      mean.left_out.push_back(step);
    }
    std::ranges::copy(repeat.steps_by_rank, std::back_inserter(mean.steps_by_rank));
    mean.processes = std::max(mean.processes, repeat.processes);
    mean.ranks = std::min(mean.ranks, repeat.ranks);
    mean.is_inferred = mean.is_inferred || repeat.is_inferred;
    mean.is_host_only = mean.is_host_only || repeat.is_host_only;
    if (mean.last_error.empty()) mean.last_error = repeat.last_error;
  }
  return mean;
}

}  // namespace laptime
