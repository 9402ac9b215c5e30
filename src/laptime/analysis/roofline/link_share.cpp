#include "laptime/analysis/roofline/link_share.h"

namespace laptime {

std::optional<double> link_share(const CollectiveTraffic& traffic, const Roofline& roofline) {
  std::string workload = traffic.operation;  // bench calls all_reduce "all-reduce"
  std::ranges::replace(workload, '_', '-');
  const std::optional<DeviceSpec>& device = roofline.device();
  const std::optional<double> gbps = traffic.bus_bandwidth();
  if (!gbps || !device || !device->busbw_gbps.contains(workload)) return std::nullopt;
  return *gbps / device->busbw_gbps.at(workload);
}

}  // namespace laptime
