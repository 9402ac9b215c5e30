#include "laptime/model/device_spec.h"

namespace laptime {

std::optional<double> DeviceSpec::peak(std::string_view type) const {
  if (type.starts_with("fp8") || type.starts_with("fp4")) type = type.substr(0, 3);
  if (type == "fp32_matrix" && !tflops.contains(type)) type = "fp32";
  const auto found = tflops.find(type);
  return found == tflops.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> DeviceSpec::matrix_peak(std::string_view dtype) const {
  return peak(dtype == "fp32" ? "fp32_matrix" : dtype);
}

}  // namespace laptime
