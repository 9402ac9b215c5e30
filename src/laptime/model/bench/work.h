// What a workload must do, and how its outputs compare with the reference.
#pragma once

#include <optional>
#include <string>

namespace laptime::bench {

/// What one call must do at the least, on all ranks together. What does not apply is empty.
struct WorkAmount {
  std::optional<double> tokens;
  std::optional<double> flops;
  std::optional<double> bytes;      ///< Read from memory and written to it.
  std::optional<double> bus_bytes;  ///< Over each rank's links, as nccl-tests counts them.
};

/// Counts of elements whose bits differ.
struct Mismatches {
  /// This and the next two are against the results of one device.
  std::optional<double> output;
  std::optional<double> dx;
  std::optional<double> dw;
  std::optional<double> repeat;  ///< The output of one call, against that of another.
  std::optional<double> train;   ///< The output in training, against that in inference.
  std::optional<double> batch;   ///< A token's output, against that in another batch.

  [[nodiscard]] std::optional<double> total() const {
    if (!output) return std::nullopt;
    return *output + dx.value_or(0) + dw.value_or(0) + repeat.value_or(0) + train.value_or(0) +
           batch.value_or(0);
  }
};

/// How the outputs compare with the reference.
struct Check {
  std::string fault;  ///< What is wrong with the outputs; empty if they are right.
  std::optional<double> error;
  std::optional<double> limit;
  std::optional<double> p_value;  ///< For a sampler, of the test of its draws.
  Mismatches mismatches;
};

}  // namespace laptime::bench
