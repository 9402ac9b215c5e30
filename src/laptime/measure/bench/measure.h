// One case: its inputs are made, each workload is checked, and those that are right are timed.
#pragma once

#include "laptime/measure/bench/plan.h"
#include "laptime/measure/bench/timing.h"

namespace laptime::bench {

struct MeasureOptions {
  TimingOptions timing;
  std::optional<int>
      training_samples;  ///< In place of `timing.repeat`, where there is a backward pass.
  std::int64_t seed = 0;
  std::string arrays_folder;           ///< If set, each row's operands are saved there.
  std::function<void()> poll = [] {};  ///< Called often. It throws to stop the run.
};

/// What goes wrong in a workload is its row's status. With several ranks, it is thrown if they can
/// no longer tell each other.
std::vector<BenchRow> measure_case(const Case& bench_case, Device& device, const Team& team,
                                   const MeasureOptions& options);

}  // namespace laptime::bench
