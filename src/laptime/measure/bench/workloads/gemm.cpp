// A matrix product by the vendor's BLAS, which gives the ceiling of arithmetic.
#include <fmt/format.h>

#include <numeric>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

// The error may be two roundings of the output, or a few times the random walk of K roundings of an
// fp32 sum, whichever is larger.
constexpr double kOutputRoundings = 2;
constexpr double kSumRoundings = 4;

Extents parse_sides(std::string_view text) {
  Extents sides;
  for (const std::string_view side : split(text, 'x')) {
    sides.push_back(parse_count(std::string(side), 1));
  }
  return sides;
}

Value parse_gemm_size(std::string_view word) {
  Extents sides = parse_sides(lower_case(word));
  if (sides.size() == 1) sides.resize(3, sides[0]);
  if (sides.size() != 3) throw Error(fmt::format("'{}' is neither one side nor MxNxK", word));
  return fmt::format("{}x{}x{}", sides[0], sides[1], sides[2]);
}

/// In fp64, the whole product would take far longer than the benchmark. So this checks a diagonal
/// that crosses every row and column, and all elements at once by C v = A (B' v) for random signs
/// v.
double gemm_error(const Setting& setting, const Operands& operands) {
  Device& device = setting.device;
  const Tensor& c = operands.outputs[0];
  const auto rows = static_cast<std::size_t>(c.rows());
  const auto columns = static_cast<std::size_t>(c.columns());
  const auto depth = static_cast<std::size_t>(operands.inputs[0].columns());
  const Numbers left = download(device, operands.inputs[0]);
  const Numbers right = download(device, operands.inputs[1]);
  Numbers signs = random_ids(c.columns(), 2, setting.seed_of(2));
  Numbers mixed(depth);
  for (std::size_t column = 0; column < columns; ++column) {
    signs[column] = 2 * signs[column] - 1;
    for (std::size_t k = 0; k < depth; ++k) mixed[k] += signs[column] * right[column * depth + k];
  }
  Numbers errors(rows);
  for_each_row(device, {c}, [&](std::size_t row, const std::vector<Numbers>& made) {
    const auto times_row = [&](const double* vector) {
      return std::inner_product(vector, vector + depth, &left[row * depth], 0.0);
    };
    const double sum = std::inner_product(signs.begin(), signs.end(), made[0].begin(), 0.0);
    const double length = std::sqrt(times_row(&left[row * depth]));
    errors[row] = error_of(sum, times_row(mixed.data()),
                           std::max(length, std::sqrt(depth)) * std::sqrt(columns));
    for (std::size_t column = row % columns; column < columns; column += rows) {
      errors[row] =
          std::max(errors[row],
                   error_of(made[0][column], times_row(&right[column * depth]), std::sqrt(depth)));
    }
  });
  return std::ranges::max(errors);
}

/// Inputs: A [M, K] and B [N, K], as in a linear layer. Output: [M, N].
Problem pose_gemm(const Setting& setting) {
  Device& device = setting.device;
  const DType dtype = setting.point.dtype();
  const Extents sides = parse_sides(setting.point.word("mnk"));
  CHECK(sides.size() == 3);
  const Tensor a = random_tensor(device, dtype, {sides[0], sides[2]}, {setting.seed_of(0)});
  const Tensor b = random_tensor(device, dtype, {sides[1], sides[2]}, {setting.seed_of(1)});
  const Tensor c = device.tensor(dtype, {sides[0], sides[1]});
  const Operands operands{{a, b}, {c}, {{"transpose_b", 1}}};
  const double limit = std::max(kOutputRoundings * epsilon_of(dtype),
                                kSumRoundings * epsilon_of(DType::kFp32) * std::sqrt(sides[2]));
  return {operands,
          {.flops = 2 * static_cast<double>(c.count()) * static_cast<double>(sides[2]),
           .bytes = static_cast<double>(a.bytes() + b.bytes() + c.bytes())},
          [=, &setting](const Call& call) {
            call();
            return within(gemm_error(setting, operands), limit);
          }};
}

}  // namespace

Operation gemm_operation() {
  return {.name = "gemm",
          .axes = {dtype_axis().with({"bf16,fp16,fp32", "fp32", "fp32"}),
                   {"mnk",
                    "--gemm-sizes",
                    "The side of a square product, or MxNxK",
                    parse_gemm_size,
                    {"4096,8192", "1024,2048", "64"}}},
          .workloads = {{"gemm"}},
          .pose = pose_gemm};
}

}  // namespace laptime::bench
