// The rates that good kernels reach on a device, which are below its peaks.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"

namespace laptime {

struct DeviceRates {
  DeviceSpec peaks;                    ///< As its maker states them; they may be missing.
  std::optional<DeviceSpec> measured;  ///< By `laptime bench`.

  [[nodiscard]] const std::string& name() const { return peaks.name; }
  /// Returns the bytes per nanosecond of a large copy.
  [[nodiscard]] std::optional<double> memory() const;
  /// Returns the FLOPs per nanosecond of a large GEMM, for a type as `Roofline` names it.
  [[nodiscard]] std::optional<double> matrix(std::string_view type) const;
};

/// Returns nothing unless all the job's devices are of one known kind.
std::optional<DeviceRates> rates_of(const Job& job, const DeviceTable& devices);
/// Throws, listing the devices that there are, if the name is of none.
DeviceRates rates_named(const std::string& name, const DeviceTable& devices);

}  // namespace laptime
