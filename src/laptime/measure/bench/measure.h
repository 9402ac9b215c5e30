// Measures one case: makes its inputs, checks each workload, and times those that are right.
//
// All workloads of a case share the inputs. If one changes them, it fails and the others start
// again with new inputs. With several ranks, every decision is agreed among them, so that all make
// the same collective calls.
#pragma once

#include "laptime/measure/bench/plan.h"
#include "laptime/measure/bench/timing.h"

namespace laptime::bench {

struct MeasureOptions {
  TimingOptions timing;
  /// Takes the place of `timing.repeat` where there is a backward pass.
  std::optional<int> training_samples;
  std::int64_t seed = 0;
  std::string arrays_folder;           ///< If set, each row's operands are saved there.
  std::function<void()> poll = [] {};  ///< Called often. It throws to stop the run.
};

/// What goes wrong in a workload becomes its row's status. With several ranks, it is thrown instead
/// if they can no longer tell each other.
std::vector<BenchRow> measure_case(const BenchCase& bench_case, Device& device,
                                   const CaseRanks& case_ranks, const MeasureOptions& options);

}  // namespace laptime::bench
