// How close a line, and a whole step, come to what the device could do.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"

namespace laptime {

enum class Bound : std::uint8_t { kCompute, kMemory };

template <>
inline constexpr std::array kNames<Bound>{"compute", "memory"};

struct Utilisation {
  Bound bound;
  double share;  ///< Of the peak that bounds it: the least time that it could take, over its own.
  double compute_share;

  [[nodiscard]] bool above_peak() const { return share > 1; }
};

/// Over the line's own durations. Nothing where its cost is not modelled.
std::optional<double> achieved_tflops(const Line& line);
std::optional<double> achieved_gbps(const Line& line);

/// Whether a matrix operation on fp32 inputs ran in TF32, as its kernels' names tell.
bool runs_in_tf32(const Line& line);

struct StepRoofline {
  std::optional<double> modelled;  ///< The share of compute time that has a cost.
  /// Of matrix operations, without recomputation. Unknown unless nearly all of them are modelled.
  std::optional<double> flops;
  std::optional<double> tflops;
  std::string dtype;                  ///< The type that most of those FLOPs ran in.
  std::optional<double> peak_tflops;  ///< Of matrix work in that type.
  std::optional<double> mfu;
};

/// A job's device, where all its devices are of one known kind.
class Roofline {
 public:
  Roofline(const Job& job, const DeviceTable& devices);

  [[nodiscard]] const std::optional<DeviceSpec>& device() const { return device_; }
  [[nodiscard]] std::optional<double> peak_tflops(std::string_view dtype) const;

  /// The type whose peak applies. Matrix work in true fp32 is "fp32_matrix".
  [[nodiscard]] std::string arithmetic_type(const Line& line) const;
  /// Nothing unless the line's cost, and each peak that could bound it, are known.
  [[nodiscard]] std::optional<Utilisation> utilisation(const Line& line) const;
  [[nodiscard]] StepRoofline step(const Ledger& ledger) const;

  /// Of a user's device that matched nothing, and of arithmetic faster than is possible.
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

 private:
  std::optional<DeviceSpec> device_;
  Warnings warnings_;
};

}  // namespace laptime
