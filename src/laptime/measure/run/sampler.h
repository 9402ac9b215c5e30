// GPU power, memory and throttling while a command runs.
#pragma once

#include <memory>

#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct GpuSample {
  Nanos time{};  ///< Since sampling began.
  Gpu gpu;
};

/// Samples about once a second, on a thread of its own.
class GpuSampler {
 public:
  GpuSampler(const GpuProbe& probe, std::vector<Gpu> gpus);
  GpuSampler(const GpuSampler&) = delete;
  GpuSampler& operator=(const GpuSampler&) = delete;
  ~GpuSampler();

  /// Call it before reading these.
  void stop();

  std::vector<GpuSample> samples;
  std::vector<std::string> strangers;

 private:
  struct Thread;
  std::unique_ptr<Thread> thread_;
};

/// Of the GPUs that did any work, or of all of them if `all_used`. Energy is unknown if samples
/// are over 3 s apart, or fewer than three.
GpuUsage gpu_usage(const std::vector<GpuSample>& samples, Nanos wall, bool all_used);

std::string samples_csv(const std::vector<GpuSample>& samples);

}  // namespace laptime
