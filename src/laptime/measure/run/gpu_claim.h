// Reserves GPUs for one measurement, and finds other tenants on them.
#pragma once

#include "laptime/base/io/lock.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

/// It is set for a measured command, so that a laptime which the command starts does not wait for
/// the GPUs that its parent holds.
constexpr const char* kGpusHeldVariable = "LAPTIME_GPUS_HELD";

/// GPUs and their file locks. Every laptime on the machine takes the same locks, whoever runs it.
struct GpuClaim {
  std::vector<Gpu> gpus;
  /// Set if the command has only this many of `gpus`, and it cannot be told which.
  std::optional<std::size_t> uncertain_count;
  std::vector<FileLock> locks;
  VariableChanges changes;  ///< These hide all other GPUs from the command.
  std::string failure;      ///< Why the GPUs can never be had. Empty if they were claimed.
};

/// Waits for `count` of the visible GPUs, or for all of them, and prefers empty ones. If it cannot
/// be told which GPUs the runtime's numbers mean, it claims every GPU. If no GPU is known, as on a
/// TPU host, it claims nothing.
GpuClaim claim_gpus(const GpuProbe& probe, const Variables& variables, std::optional<int> count,
                    const ProgressCallback& on_progress);

/// Describes what is using `gpus`. Call it while the measured command is not running.
std::vector<std::string> find_tenants(const GpuProbe& probe, const std::vector<Gpu>& gpus);

/// Describes the processes on `gpus` that are not the running command's. A container hides other
/// processes, so this may find fewer than `find_tenants`.
std::vector<std::string> find_tenants_during_run(const GpuProbe& probe,
                                                 const std::vector<Gpu>& gpus);

}  // namespace laptime
