// Asks the vendors' tools about this machine's GPUs.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/model/machine/gpu.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct GpuProcess {
  std::string uuid;  ///< The UUID of the GPU that the process is on.
  int pid = 0;
  std::string name;
};

/// Uses the first of nvidia-smi, amd-smi and rocm-smi that finds a GPU.
class GpuProbe {
 public:
  /// Adds a warning if no tool finds a GPU, and one that is installed has failed.
  explicit GpuProbe(Warnings& warnings);

  /// Returns the GPUs as they were when the probe was made.
  [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }
  /// Returns the GPUs as they are now, or none if the tool does not answer.
  [[nodiscard]] std::vector<Gpu> sample() const;
  /// Returns the processes that are on the GPUs. They are known only for NVIDIA's.
  [[nodiscard]] std::vector<GpuProcess> processes() const;

 private:
  std::vector<std::string> sample_query_;
  std::vector<Gpu> gpus_;
};

/// Returns the GPU that the vendor's tool numbers `index`, or null.
const Gpu* find_gpu(const std::vector<Gpu>& gpus, int index);

}  // namespace laptime
