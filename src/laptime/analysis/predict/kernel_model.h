// Predicts the time of one call of a line at another size, in another type or on another device.
//
// Where the same kernel would run, its measured time is scaled, so that its own efficiency carries
// over. Only where another kernel would run is the time worked out from the device's rates.
#pragma once

#include "laptime/analysis/predict/rates.h"
#include "laptime/analysis/roofline/roofline.h"

namespace laptime {

/// One call of a line of compute.
struct KernelCall : Signature {
  std::string arithmetic;  ///< The type whose peak applies.
  double flops = 0;
  double bytes = 0;
  double elements = 1;      ///< Relative to the traced call.
  bool is_guessed = false;  ///< It has no cost, so its FLOPs and bytes are usual ones for its time.
  double launches = 1;
  double ns = 0;
};

/// The line must be of compute, and have calls.
KernelCall kernel_call(const Line& line, const Roofline& roofline, const DeviceRates& rates);

/// Returns the time of the same kernels when they do `changed` on `target`.
double scaled_ns(const KernelCall& call, const DeviceRates& rates, const KernelCall& changed,
                 const DeviceRates& target);

/// Returns the time that a library's usual kernel takes. It is unknown for a guessed cost, and
/// without the device's rates.
std::optional<double> usual_ns(const KernelCall& call, const DeviceRates& rates);

/// Returns the type that tensors have when work is in `type`.
std::string stored_type(const std::string& type);
/// Returns the type whose peak applies to matrix work in `type`.
std::string matrix_type(const std::string& type);

/// Returns the call in `type`, which is a floating-point type or "tf32", with its time.
KernelCall in_type(const KernelCall& call, const std::string& type, const DeviceRates& rates);

}  // namespace laptime
