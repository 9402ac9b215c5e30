// Sums a run's GPU samples up as its energy, power, peak memory and throttling.
#pragma once

#include "laptime/model/machine/gpu.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct GpuSample {
  Nanos time{};  ///< Since sampling began.
  Gpu gpu;
};

/// Counts the GPUs that did any work, or all of them if `all_used`. The samples must be in order of
/// time. The energy is unknown if they are too few or too far apart.
GpuUsage gpu_usage(const std::vector<GpuSample>& samples, Nanos wall, bool all_used);

/// Returns the text of a record's gpu.csv.
std::string samples_csv(const std::vector<GpuSample>& samples);

}  // namespace laptime
