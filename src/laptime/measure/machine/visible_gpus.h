// Works out which GPUs a program would see, and how to show it only some of them.
#pragma once

#include "laptime/measure/machine/gpu_probe.h"

namespace laptime {

/// One device of a program: a GPU, a partition, or a MIG slice of `gpu`.
struct VisibleGpu {
  Gpu gpu;
  std::string entry;  ///< The entry for it in CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES.
  /// If false, the runtime's order could not be told, and the device may be any of the GPUs.
  bool is_certain = true;
};

/// Returns the devices that a program with these variables would see, in the program's order.
std::vector<VisibleGpu> visible_gpus(const std::vector<Gpu>& gpus, const Variables& variables);

/// Returns the changes that make that program see only `chosen`, which are among its visible GPUs.
VariableChanges variables_to_select(const std::vector<VisibleGpu>& chosen);

}  // namespace laptime
