// Asks the vendors' tools about this machine's GPUs.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/model/machine/gpu.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct GpuProcess {
  std::string uuid;
  int pid = 0;
  std::string name;
};

/// Asks whichever tool is installed. One that fails gets a warning.
class GpuProbe {
 public:
  explicit GpuProbe(Warnings& warnings);

  [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }
  /// Their state now; none if the tool does not answer.
  [[nodiscard]] std::vector<Gpu> sample() const;
  /// Only NVIDIA's tool is asked.
  [[nodiscard]] std::vector<GpuProcess> processes() const;

 private:
  std::vector<std::string> query_;  // for a sample
  std::vector<Gpu> gpus_;
};

}  // namespace laptime
