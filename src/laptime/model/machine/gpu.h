// A GPU, as its vendor's tool describes it at one moment.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

/// A member that is unknown is empty.
struct Gpu {
  int index = 0;
  std::string vendor;  ///< "nvidia" or "amd"
  std::string name;
  std::string uuid;
  std::string driver;
  std::string architecture;
  std::string ecc;
  std::string partition;
  std::optional<double> memory_bytes;
  std::optional<double> used_bytes;
  std::optional<double> clock_mhz;
  std::optional<double> max_clock_mhz;
  std::optional<double> memory_clock_mhz;
  std::optional<double> power_w;
  std::optional<double> power_limit_w;
  std::optional<double> temperature_c;
  std::optional<double> utilization;  ///< A fraction.
  /// The reasons for throttling. An empty list means that there is known to be none.
  std::optional<std::vector<std::string>> throttling;
  // These serve to choose GPUs, and are not stored.
  std::optional<int> hip_order;  ///< HIP numbers GPUs in the order of this, and not of `index`.
  int partition_id = 0;          ///< Which of an AMD GPU's partitions it is.
  std::vector<std::string> mig_uuids;

  bool operator==(const Gpu&) const = default;
};

}  // namespace laptime
