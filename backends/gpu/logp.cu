#include <cfloat>

#include "backends/common/kernels.h"
#include "backends/gpu/logp.h"
#include "backends/gpu/row.h"

namespace laptime::bench {
namespace {

/// The logarithm of a softmax's divisor is `greatest * scale + log_sum`.
struct Normaliser {
  float greatest;
  float log_sum;
};

/// Reads the row once. Each thread keeps its greatest logit so far, and a sum that is relative to
/// it.
template <typename T>
__device__ Normaliser normalise(const Row<T>& row, float scale) {
  const float rate = scale * kLog2E;
  float greatest = -FLT_MAX;  // not infinite, which would make NaN of a masked logit
  float sum = 0;
  row.for_each_batch([&](const auto& values) {
    const float next = greatest_of(values, greatest);
    float part = 0;
#pragma unroll
    for (const float value : values) part += fast_exp2((value - next) * rate);
    sum = sum * fast_exp2((greatest - next) * rate) + part;
    greatest = next;
  });
  const float of_all = block_max(greatest);
  return {of_all, logf(block_sum(sum * fast_exp2((greatest - of_all) * rate)))};
}

template <typename T>
__global__ void __launch_bounds__(512)
    logp_fused(const T* logits, const std::int64_t* ids, const std::uint8_t* mask,
               std::int64_t rows, int columns, float scale, float* logp) {
  for (std::int64_t index = blockIdx.x; index < rows; index += gridDim.x) {
    const std::int64_t id = ids[index];
    float result = 0;
    if (id >= 0 && id < columns && (mask == nullptr || mask[index] != 0)) {
      const Row<T> row(logits, index, columns);
      const float chosen = widen(row.data[id]);
      const Normaliser normaliser = normalise(row, scale);
      result = (chosen - normaliser.greatest) * scale - normaliser.log_sum;
    }
    if (threadIdx.x == 0) logp[index] = result;
  }
}

template <typename T>
__global__ void widen_all(const T* narrow, std::int64_t count, float* wide) {
#pragma unroll 4
  for (std::int64_t i = first_index(); i < count; i += index_stride()) wide[i] = widen(narrow[i]);
}

__global__ void log_softmax(const float* logits, std::int64_t rows, int columns, float scale,
                            float* all) {
  for (std::int64_t index = blockIdx.x; index < rows; index += gridDim.x) {
    const Row<float> row(logits, index, columns);
    const Normaliser normaliser = normalise(row, scale);
#pragma unroll 4
    for (std::int64_t i = threadIdx.x; i < columns; i += blockDim.x) {
      all[index * columns + i] = (row.data[i] - normaliser.greatest) * scale - normaliser.log_sum;
    }
  }
}

__global__ void gather(const float* all, const std::int64_t* ids, std::int64_t rows, int columns,
                       float* logp) {
  for (std::int64_t i = first_index(); i < rows; i += index_stride()) {
    logp[i] = ids[i] >= 0 && ids[i] < columns ? all[i * columns + ids[i]] : 0;
  }
}

}  // namespace

void start_logp(const Tensor& logits, const std::int64_t* ids, const std::uint8_t* mask,
                float scale, float* logp) {
  with_elements(logits, [&](auto* elements) {
    start(logp_fused<Pointee<decltype(elements)>>, logits.rows(), threads_for_row(logits), elements,
          ids, mask, logits.rows(), static_cast<int>(logits.columns()), scale, logp);
  });
}

Kernel bind_logp_fused(Device& /*device*/, const Operands& operands) {
  const auto scale = static_cast<float>(1 / operands.number("temperature", 1));
  return {[=] {
            start_logp(operands.inputs[0], operands.inputs[1].as<std::int64_t>(), nullptr, scale,
                       operands.outputs[0].as<float>());
          },
          "one kernel, one pass"};
}

Kernel bind_logp_native(Device& device, const Operands& operands) {
  const Tensor logits = operands.inputs.at(0);
  const Tensor wide =
      logits.dtype == DType::kFp32 ? logits : device.tensor(DType::kFp32, logits.shape);
  const Tensor all = device.tensor(DType::kFp32, logits.shape);
  const auto scale = static_cast<float>(1 / operands.number("temperature", 1));
  const auto launch = [=] {
    const std::int64_t rows = logits.rows();
    const auto columns = static_cast<int>(logits.columns());
    if (logits.dtype != DType::kFp32) {
      with_elements(logits, [&](auto* elements) {
        start(widen_all<Pointee<decltype(elements)>>, blocks_for(logits.count(), 8 * kThreads),
              kThreads, elements, logits.count(), wide.as<float>());
      });
    }
    start(log_softmax, rows, threads_for_row(wide), wide.as<float>(), rows, columns, scale,
          all.as<float>());
    start(gather, blocks_for(rows), kThreads, all.as<float>(),
          operands.inputs[1].as<std::int64_t>(), rows, columns, operands.outputs[0].as<float>());
  };
  return {launch, "widen, log-softmax, gather"};
}

}  // namespace laptime::bench
