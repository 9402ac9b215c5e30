#include "laptime/model/device_spec.h"

#include "laptime/model/trace/dtype.h"

namespace laptime {

std::optional<double> DeviceSpec::peak(std::string_view type) const {
  std::string_view key = peak_key(type);
  if (key == kFp32MatrixPeak && !tflops.contains(key)) key = "fp32";
  const auto found = tflops.find(key);
  if (found == tflops.end()) return std::nullopt;
  return found->second;
}

std::optional<double> DeviceSpec::matrix_peak(std::string_view dtype) const {
  return peak(dtype == "fp32" ? kFp32MatrixPeak : dtype);
}

}  // namespace laptime
