// The FFN's kernels other than its products.
#include "backends/common/ffn.h"

#include "backends/common/kernels.h"
#include "backends/cpu/threads.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

// A thread handles at least this many elements, or waking it would cost more than it saves.
constexpr std::int64_t kElementGrain = 4096;

Launch for_each_element(Device& device, const Operands& operands, auto work) {
  return [=, &device] {
    in_parallel(device, operands.outputs.at(0).count(), kElementGrain,
                [&](std::int64_t first, std::int64_t last) {
                  for (std::int64_t i = first; i < last; ++i) {
                    work(operands.inputs, operands.outputs, i);
                  }
                });
  };
}

float bf16_at(const Tensor& tensor, std::int64_t index) {
  return static_cast<float>(tensor.as<Bf16>()[index]);
}

using Tensors = const std::vector<Tensor>&;

}  // namespace

Kernel bind_swiglu(Device& device, const Operands& operands) {
  return {for_each_element(device, operands, [](Tensors in, Tensors out, std::int64_t i) {
    out[0].as<Bf16>()[i] = Bf16(swiglu(bf16_at(in[0], i), bf16_at(in[1], i)));
  })};
}

Kernel bind_swiglu_backward(Device& device, const Operands& operands) {
  return {for_each_element(device, operands, [](Tensors in, Tensors out, std::int64_t i) {
    const SwigluSlopes slopes =
        swiglu_slopes(bf16_at(in[0], i), bf16_at(in[1], i), bf16_at(in[2], i));
    out[0].as<Bf16>()[i] = Bf16(slopes.gate);
    out[1].as<Bf16>()[i] = Bf16(slopes.up);
  })};
}

Kernel bind_tree_sum(Device& device, const Operands& operands) {
  const std::int64_t count = operands.outputs.at(0).count();
  const std::int64_t parts = operands.inputs.at(0).count() / count;
  return {for_each_element(device, operands, [=](Tensors in, Tensors out, std::int64_t i) {
    const float sum = tree_sum(in[0].as<float>() + i, count, parts);
    if (out[0].dtype == DType::kFp32) {
      out[0].as<float>()[i] = sum;
    } else {
      out[0].as<Bf16>()[i] = Bf16(sum);
    }
  })};
}

}  // namespace laptime::bench
