// What a row records of a workload: why it failed, or its times.
#pragma once

#include "laptime/measure/bench/timing.h"
#include "laptime/model/bench/rows.h"

namespace laptime::bench {

struct Failure {
  RunStatus status = RunStatus::kPass;
  std::string reason;
};

/// Turns what `action` throws into a row's status. An interrupt passes through.
Failure attempt(const std::function<void()>& action);

/// `timing` must have at least one cold sample.
RowTimes summarise_timing(const RawTimes& timing, const TimingOptions& options, bool on_cpu);

}  // namespace laptime::bench
