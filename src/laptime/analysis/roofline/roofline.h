// Measures how close a line, and a whole step, come to the device's peak rates.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"

namespace laptime {

enum class Bound : std::uint8_t { kCompute, kMemory };

template <>
inline constexpr std::array kNames<Bound>{"compute", "memory"};

struct Utilisation {
  Bound bound;
  /// The share of the peak that bounds the line: its shortest possible time over its real time.
  double share;
  double compute_share;

  [[nodiscard]] bool above_peak() const { return share > 1; }
};

/// These rates are over the line's own durations. They are nothing if its cost is not modelled.
std::optional<double> achieved_tflops(const Line& line);
std::optional<double> achieved_gbps(const Line& line);

/// Returns whether a matrix operation on fp32 inputs ran in TF32, as its kernels' names tell.
bool runs_in_tf32(const Line& line);

/// Returns nothing unless all of the job's devices are of one known kind.
std::optional<DeviceSpec> common_device(const Job& job, const DeviceTable& devices);

struct StepRoofline {
  std::optional<double> modelled;  ///< The share of compute time that has a cost.
  /// The FLOPs of matrix operations, without recomputation. Unknown unless nearly all of them are
  /// modelled.
  std::optional<double> flops;
  std::optional<double> tflops;
  std::string dtype;                  ///< The type that most of those FLOPs ran in.
  std::optional<double> peak_tflops;  ///< The peak of matrix work in that type.
  std::optional<double> mfu;
};

/// Compares a job's rates with its device's peaks. It has a device only if all of the job's devices
/// are of one known kind.
class Roofline {
 public:
  Roofline(const Job& job, const DeviceTable& devices);

  [[nodiscard]] const std::optional<DeviceSpec>& device() const { return device_; }
  [[nodiscard]] std::optional<double> peak_tflops(std::string_view dtype) const;

  /// Returns the type whose peak applies. Matrix work in true fp32 is "fp32_matrix".
  [[nodiscard]] std::string arithmetic_type(const Line& line) const;
  /// Returns nothing unless the line's cost, and each peak that could bound it, are known.
  [[nodiscard]] std::optional<Utilisation> utilisation(const Line& line) const;
  [[nodiscard]] StepRoofline step(const Ledger& ledger) const;

  /// Warns of a user's device that matched nothing, and of arithmetic faster than is possible.
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

 private:
  std::optional<DeviceSpec> device_;
  Warnings warnings_;
};

}  // namespace laptime
