// A device's peak rates.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace laptime {

/// The key of `DeviceSpec::tflops` for fp32 on the matrix units. "fp32" is the vector units' rate.
constexpr std::string_view kFp32MatrixPeak = "fp32_matrix";

struct DeviceSpec {
  std::string name;
  std::string match;  ///< A regular expression for the name in a trace.
  std::optional<double> memory_gbps;
  /// By a peak key of trace/dtype.h, or `kFp32MatrixPeak`.
  std::map<std::string, double, std::less<>> tflops;
  // These describe the whole device. They tell a partition from the whole, and identify a device
  // that has no name.
  std::optional<int> compute_units;
  std::optional<double> memory_gb;
  std::optional<int> mig_slices;       ///< How many compute slices MIG can make.
  std::optional<int> xcds;             ///< The dies that AMD's partitions are made of.
  std::string hip_capability;          ///< "9.4" for gfx942.
  std::optional<double> matmul_share;  ///< Of the peak in bf16, that the best GEMM reaches.
  std::optional<double> link_gbps;     ///< To the other GPUs of its node, each way and in all.
  // Only `laptime bench` gives these.
  bool measured = false;
  std::string measured_on;                                ///< The device's own name.
  bool from_smoke_run = false;                            ///< It was measured with --smoke.
  std::map<std::string, double, std::less<>> busbw_gbps;  ///< By collective.
  std::optional<double> dispatch_ns;

  [[nodiscard]] bool is_amd() const { return !hip_capability.empty(); }
  /// Returns the peak TFLOP/s for a key of `tflops`, or for a type such as fp8_e4m3.
  [[nodiscard]] std::optional<double> peak(std::string_view type) const;
  /// Returns the peak that MFU in `dtype` is measured against. For "fp32" that is the matrix units'
  /// rate, if they have one.
  [[nodiscard]] std::optional<double> matrix_peak(std::string_view dtype) const;
};

}  // namespace laptime
