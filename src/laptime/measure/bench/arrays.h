// Moves arrays between a device and the host, to make inputs and to check outputs against
// references in fp64.
#pragma once

#include <span>

#include "laptime/measure/bench/operation.h"

namespace laptime::bench {

using Numbers = std::vector<double>;

[[nodiscard]] Tensor random_tensor(Device& device, DType dtype, Extents shape, const Fill& fill);
/// Rounds each value to `dtype`.
[[nodiscard]] Tensor upload(Device& device, DType dtype, Extents shape,
                            std::span<const double> values);
void assign(Device& device, const Tensor& tensor, std::span<const double> values);
[[nodiscard]] Numbers download(Device& device, const Tensor& tensor);
[[nodiscard]] std::string download_bytes(Device& device, const Tensor& tensor);
/// Returns whole numbers below `limit`.
[[nodiscard]] Numbers random_ids(std::int64_t count, std::int64_t limit, std::uint64_t seed);
/// Returns ones at that share of the places, chosen at random, and zeros elsewhere.
[[nodiscard]] Numbers random_mask(std::int64_t count, double density, std::uint64_t seed);

/// Calls `work` with each number below `count`, from many threads.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work);

/// Calls `work` with each row of all the tensors, which have one shape. It is called from many
/// threads, and the host holds only some rows at a time.
void for_each_row(
    Device& device, const std::vector<Tensor>& tensors,
    const std::function<void(std::size_t row, const std::vector<Numbers>& rows)>& work);

/// Returns |value - reference| / (|reference| + scale), or infinity if only one of the two is
/// finite.
double error_of(double value, double reference, double scale);
double worst_error(std::span<const double> values, std::span<const double> references,
                   double scale);
/// Returns a check that passes if the error is within the limit.
Check within(double error, double limit);
/// Returns a check that passes if no element is wrong.
Check exactly(double wrong_elements);
/// The gap between 1 and the next number.
double epsilon_of(DType dtype);

/// Returns the logarithm of the sum of exp(logit / temperature).
double log_sum_exp(std::span<const double> logits, double temperature);

/// Writes a safetensors file, which PyTorch, JAX and NumPy read.
void save_arrays(Device& device, const Operands& operands, const std::string& path);

}  // namespace laptime::bench
