// Samples the GPUs' power, memory and throttling while a command runs.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/gpu_usage.h"

namespace laptime {

struct GpuSamples {
  std::vector<GpuSample> samples;
  std::vector<std::string> tenants;  ///< Other processes that were seen on the GPUs.
};

/// Samples on a thread of its own, from its construction until `finish`.
class GpuSampler {
 public:
  /// Without any `gpus`, it does nothing.
  GpuSampler(const GpuProbe& probe, std::vector<Gpu> gpus);

  GpuSamples finish();

 private:
  void sample_until(const std::stop_token& stop);

  const GpuProbe& probe_;
  std::vector<Gpu> gpus_;
  GpuSamples result_;
  // These two serve only for a sleep that a request to stop cuts short.
  std::mutex mutex_;
  std::condition_variable_any wakeup_;
  std::jthread thread_;  // last, so that it is joined before the other members are destroyed
};

}  // namespace laptime
