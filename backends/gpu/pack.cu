// Packing: one block numbers the active rows, and then many copy them.
#include "backends/common/kernels.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {
namespace {

constexpr int kScanThreads = 1024;

__global__ void __launch_bounds__(kScanThreads)
    number_rows(const std::uint8_t* mask, std::int64_t tokens, std::int64_t length,
                std::int64_t* sources, std::int64_t* starts) {
  __shared__ std::int64_t counts[kScanThreads];
  const std::int64_t each = (tokens + kScanThreads - 1) / kScanThreads;
  const std::int64_t first = each * threadIdx.x;
  const std::int64_t last = first + each < tokens ? first + each : tokens;
  std::int64_t own = 0;
  for (std::int64_t i = first; i < last; ++i) own += mask[i] != 0 ? 1 : 0;
  std::int64_t through = own;
  for (unsigned step = 1; step < kScanThreads; step *= 2) {
    counts[threadIdx.x] = through;
    __syncthreads();
    if (threadIdx.x >= step) through += counts[threadIdx.x - step];
    __syncthreads();
  }
  std::int64_t next = through - own;
  std::int64_t sequence = (first + length - 1) / length;
  for (std::int64_t i = first; i < last; ++i) {
    if (i == sequence * length) starts[sequence++] = next;
    if (mask[i] != 0) sources[next++] = i;
  }
  if (threadIdx.x == kScanThreads - 1) starts[tokens / length] = through;
}

template <typename Word>
__global__ void copy_rows(const Word* from, const std::int64_t* sources, std::int64_t rows,
                          std::int64_t words, Word* to) {
  for (std::int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const Word* source = from + sources[row] * words;
#pragma unroll 4
    for (std::int64_t i = threadIdx.x; i < words; i += blockDim.x) to[row * words + i] = source[i];
  }
}

template <typename Word>
void start_copy(const Tensor& from, const Tensor& sources, const Tensor& to) {
  start(copy_rows<Word>, to.rows(), kThreads, from.as<Word>(), sources.as<std::int64_t>(),
        to.rows(), static_cast<std::int64_t>(from.some_rows(0, 1).bytes() / sizeof(Word)),
        to.as<Word>());
}

}  // namespace

Kernel bind_pack(Device& device, const Operands& operands) {
  const Tensor states = operands.inputs.at(0);
  const Tensor mask = operands.inputs.at(1);
  const Tensor sources = device.tensor(DType::kInt64, {mask.count()});
  const auto copy = states.some_rows(0, 1).bytes() % sizeof(uint4) == 0 ? start_copy<uint4>
                                                                        : start_copy<std::uint16_t>;
  const auto launch = [=] {
    start(number_rows, 1, kScanThreads, mask.as<std::uint8_t>(), mask.count(), mask.columns(),
          sources.as<std::int64_t>(), operands.outputs[1].as<std::int64_t>());
    copy(states, sources, operands.outputs[0]);
  };
  return {launch, "scan, then copy"};
}

}  // namespace laptime::bench
