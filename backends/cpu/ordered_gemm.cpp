// A bf16 product in which each element is one fp32 sum in ascending order, whatever the shapes and
// the threads.
#include "backends/common/kernels.h"
#include "backends/cpu/simd.h"
#include "backends/cpu/threads.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

// With kPanelWidth, these keep a panel of B (32 KiB) and its sums (16 KiB) in the nearest caches.
constexpr std::int64_t kPanelDepth = 128;
constexpr std::int64_t kPanelRows = 64;

/// One slice of K, for some rows and columns of the result.
class Panel {
 public:
  Panel(const GemmShape& shape, std::int64_t index) : shape_(shape) {
    const std::int64_t down = (shape.m + kPanelRows - 1) / kPanelRows;
    first_row_ = index % down * kPanelRows;
    slice_ = index / down % shape.slices;
    first_column_ = index / down / shape.slices * kPanelWidth;
    rows_ = std::min(kPanelRows, shape.m - first_row_);
    columns_ = std::min(kPanelWidth, shape.n - first_column_);
  }

  static std::int64_t count(const GemmShape& shape) {
    return (shape.m + kPanelRows - 1) / kPanelRows * shape.slices *
           ((shape.n + kPanelWidth - 1) / kPanelWidth);
  }

  void multiply(const Tensor& a, const Tensor& b) {
    const std::int64_t length = shape_.k / shape_.slices;
    for (std::int64_t k = slice_ * length; k < (slice_ + 1) * length; k += kPanelDepth) {
      const std::int64_t depth = std::min(kPanelDepth, (slice_ + 1) * length - k);
      pack(b, k, depth);
      for (std::int64_t row = 0; row < rows_; ++row) {
        std::array<float, kPanelDepth> factors;
        if (shape_.transpose_a) {
          spread(a.as<Bf16>() + k * shape_.stride_a + first_row_ + row, shape_.stride_a, depth,
                 factors.data(), 1);
        } else {
          widen(a, (first_row_ + row) * shape_.stride_a + k, depth, factors.data());
        }
        add_products(factors.data(), packed_.data(), depth, sums_.data() + row * kPanelWidth);
      }
    }
  }

  void store(const Tensor& c) {
    for (std::int64_t row = 0; row < rows_; ++row) {
      const std::int64_t first = (slice_ * shape_.m + first_row_ + row) * shape_.n + first_column_;
      float* sums = sums_.data() + row * kPanelWidth;
      if (shape_.beta != 0) {
        widen(c, first, columns_, packed_.data());
        std::transform(sums, sums + columns_, packed_.begin(), sums, std::plus());
      }
      narrow(sums, columns_, c, first);
    }
  }

 private:
  static void spread(const Bf16* from, std::int64_t from_step, std::int64_t count, float* to,
                     std::int64_t to_step) {
    for (std::int64_t i = 0; i < count; ++i) {
      to[i * to_step] = static_cast<float>(from[i * from_step]);
    }
  }

  void pack(const Tensor& b, std::int64_t k, std::int64_t depth) {
    if (shape_.transpose_b) {
      for (std::int64_t column = 0; column < columns_; ++column) {
        spread(b.as<Bf16>() + (first_column_ + column) * shape_.stride_b + k, 1, depth,
               packed_.data() + column, kPanelWidth);
      }
    } else {
      for (std::int64_t step = 0; step < depth; ++step) {
        widen(b, (k + step) * shape_.stride_b + first_column_, columns_,
              packed_.data() + step * kPanelWidth);
      }
    }
  }

  alignas(64) std::array<float, kPanelDepth * kPanelWidth> packed_{};
  alignas(64) std::array<float, kPanelRows * kPanelWidth> sums_{};
  const GemmShape& shape_;
  std::int64_t slice_;
  std::int64_t first_row_;
  std::int64_t first_column_;
  std::int64_t rows_;
  std::int64_t columns_;
};

}  // namespace

Kernel bind_gemm_ordered(Device& device, const Operands& operands) {
  const auto launch = [&device, operands, shape = GemmShape(operands)] {
    in_parallel(device, Panel::count(shape), 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t index = first; index < last; ++index) {
        Panel panel(shape, index);
        panel.multiply(operands.inputs[0], operands.inputs[1]);
        panel.store(operands.outputs[0]);
      }
    });
  };
  return {launch, "ordered sums in vectors"};
}

}  // namespace laptime::bench
