// A device's peak rates.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace laptime {

struct DeviceSpec {
  std::string name;
  std::string match;  ///< A regular expression for the name in a trace.
  std::optional<double> memory_gbps;
  std::map<std::string, double, std::less<>> tflops;  ///< By fp32, tf32, bf16, fp8 and so on.
  // Of the whole device. They tell a part of it from the whole, and a device that has no name.
  std::optional<int> compute_units;
  std::optional<double> memory_gb;
  std::optional<int> mig_slices;  ///< Of compute.
  std::optional<int> xcds;        ///< The dies that AMD's partitions are made of.
  std::string hip_capability;     ///< "9.4" for gfx942.
  // Only `laptime bench` gives these.
  bool measured = false;
  bool is_rough = false;                                  ///< By --smoke.
  std::map<std::string, double, std::less<>> busbw_gbps;  ///< By collective.
  std::optional<double> dispatch_ns;

  /// For a key of `tflops`, or a type such as fp8_e4m3. "fp32" is the vector units' rate.
  [[nodiscard]] std::optional<double> peak(std::string_view type) const;
  /// What MFU in `dtype` is against: for "fp32", the matrix units' rate if they have one.
  [[nodiscard]] std::optional<double> matrix_peak(std::string_view dtype) const;
};

}  // namespace laptime
