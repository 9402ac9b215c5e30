// A job's lines while changes are applied to them, one after another.
#pragma once

#include "laptime/analysis/predict/model_sizes.h"
#include "laptime/analysis/replay/scenario.h"

namespace laptime {

struct DraftLine {
  const Line* traced = nullptr;
  std::optional<KernelCall> call;  ///< As it has become. Only compute has it.

  Scale scale;  ///< On the line's whole time.

  /// Multiplies the line's time. `error` is a share of the time as it was just before.
  void multiply(double factor, double error);
  /// Replaces the call, and the line's time with it. `error` is in nanoseconds for each call.
  void replace(KernelCall changed, double error);
  /// Returns the sum of the line's durations as it has become, in nanoseconds per step.
  [[nodiscard]] double busy() const { return to_double(traced->busy) * scale.factor; }
};

/// Factors on what each device has.
struct SizeFactors {
  double micro_batches = 1;
  double tokens = 1;   ///< In one micro-batch.
  double weights = 1;  ///< The share of each layer.
  double shard = 1;    ///< The share of those weights that it keeps, under FSDP.
  double element = 1;  ///< The bytes of one.

  /// With their gradients and the optimizer's state.
  [[nodiscard]] double parameters() const { return weights * shard * element; }
  [[nodiscard]] double activations() const { return tokens * weights * element; }
};

/// It refers to the job, which must outlive it.
struct Draft {
  Draft(const Job& traced, const DeviceTable& devices);

  /// Throws unless most of the matrix work has its shapes, which `option` needs.
  void require_shapes(const std::string& option) const;
  /// Throws unless the device's rates are known.
  void require_rates(const std::string& option) const;
  /// Returns the scenario with the scales of all the lines in it.
  [[nodiscard]] Scenario finished() const;

  const Job& job;
  ModelSizes sizes;
  DeviceRates traced_rates;  ///< Empty for an unknown device.
  DeviceRates rates;         ///< Of the device as it has become.
  std::vector<DraftLine> lines;
  std::vector<Line> added;  ///< New collectives. Their time is in other lines' `Scale::added`.
  Scenario scenario;
  SizeFactors factors;
  std::vector<std::string> assumptions;
};

}  // namespace laptime
