// What is known of a run beside its steps: its settings and versions, and how its GPUs fared.
#pragma once

#include "laptime/explain/hypothesis.h"
#include "laptime/explain/thresholds.h"
#include "laptime/model/facts.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct Conditions {
  Facts facts;
  bool knows_settings = false;  ///< As in Run.
  GpuUsage gpu;                 ///< Empty unless the run has a record.
};

/// Returns whether the run that `delta` makes the slower shared its GPU, and the other did not.
inline bool has_new_tenant(const Sides<Conditions>& runs, Nanos delta) {
  return !runs.slower(delta).gpu.tenants.empty() && runs.faster(delta).gpu.tenants.empty();
}

/// Returns the clock of the faster run over that of the slower, if it is clearly the higher.
inline std::optional<double> clock_factor(const Sides<Conditions>& runs, Nanos delta,
                                          const Thresholds& thresholds) {
  const double slow = runs.slower(delta).gpu.busy_clock_mhz.value_or(0);
  const double fast = runs.faster(delta).gpu.busy_clock_mhz.value_or(0);
  if (slow <= 0 || slow >= (1 - thresholds.same_clock_tolerance) * fast) return std::nullopt;
  return fast / slow;
}

/// Returns whether the slower run's GPU had a lower clock; or, if that is unknown, was throttled
/// more.
inline bool has_slower_clock(const Sides<Conditions>& runs, Nanos delta,
                             const Thresholds& thresholds) {
  const GpuUsage& slow = runs.slower(delta).gpu;
  const GpuUsage& fast = runs.faster(delta).gpu;
  if (slow.busy_clock_mhz && fast.busy_clock_mhz) {
    return clock_factor(runs, delta, thresholds).has_value();
  }
  return slow.throttled && fast.throttled &&
         *slow.throttled - *fast.throttled >= thresholds.min_throttled_share;
}

}  // namespace laptime
