// GPUs for one measurement alone.
#pragma once

#include <functional>

#include "laptime/base/io/lock.h"
#include "laptime/measure/machine/gpu_probe.h"

namespace laptime {

/// Hears of progress, a line at a time.
using Say = std::function<void(const std::string& line)>;

/// Every laptime on the machine, whoever runs it, takes these locks.
struct GpuClaim {
  std::vector<Gpu> gpus;
  /// Set if the command's devices are this many of `gpus`, and it cannot be told which.
  std::optional<std::size_t> uncertain_count;
  std::vector<FileLock> locks;
  VariableChanges changes;  ///< For the command, so that it sees no others.
  std::string lack;         ///< Why there can be no claim.
};

/// Waits for `count` of the visible GPUs, or for all of them. Those that are empty come first.
/// Where it cannot be told which GPUs the runtime's numbers mean, it claims every GPU.
/// Where no GPU is known, as on a TPU host, it claims nothing.
GpuClaim claim_gpus(const GpuProbe& probe, const Variables& variables, std::optional<int> count,
                    const Say& say);

/// What else is on these GPUs, at a time when the measured command is not.
std::vector<std::string> find_tenants(const GpuProbe& probe, const std::vector<Gpu>& gpus);

/// The same while it runs. A container hides other processes, so it may find fewer.
std::vector<std::string> find_strangers(const GpuProbe& probe, const std::vector<Gpu>& gpus);

}  // namespace laptime
