// The FFN's kernels other than its products. Their arrays hold whole vectors.
#include "backends/common/ffn.h"
#include "backends/common/kernels.h"
#include "backends/gpu/row.h"

namespace laptime::bench {
namespace {

using Bfloats = Vector<BFloat>;

__global__ void apply_swiglu(const Bfloats* gates, const Bfloats* ups, std::int64_t count,
                             Bfloats* hiddens) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    const Bfloats gate = gates[i];
    Bfloats up = ups[i];
#pragma unroll
    for (int j = 0; j < Bfloats::kWidth; ++j) {
      store(up.at[j], swiglu(widen(gate.at[j]), widen(up.at[j])));
    }
    hiddens[i] = up;
  }
}

__global__ void derive_swiglu(const Bfloats* gates, const Bfloats* ups, const Bfloats* slopes,
                              std::int64_t count, Bfloats* gate_slopes, Bfloats* up_slopes) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    Bfloats gate = gates[i];
    Bfloats up = ups[i];
    const Bfloats slope = slopes[i];
#pragma unroll
    for (int j = 0; j < Bfloats::kWidth; ++j) {
      const SwigluSlopes derived =
          swiglu_slopes(widen(gate.at[j]), widen(up.at[j]), widen(slope.at[j]));
      store(gate.at[j], derived.gate);
      store(up.at[j], derived.up);
    }
    gate_slopes[i] = gate;
    up_slopes[i] = up;
  }
}

template <typename T>
__global__ void join_parts(const float* parts, std::int64_t how_many, std::int64_t count, T* sums) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    store(sums[i], tree_sum(parts + i, count, how_many));
  }
}

}  // namespace

Kernel bind_swiglu(Device& /*device*/, const Operands& operands) {
  return {[in = operands.inputs, out = operands.outputs] {
    const std::int64_t count = out[0].count() / Bfloats::kWidth;
    start(apply_swiglu, blocks_for(count), kThreads, in[0].as<Bfloats>(), in[1].as<Bfloats>(),
          count, out[0].as<Bfloats>());
  }};
}

Kernel bind_swiglu_backward(Device& /*device*/, const Operands& operands) {
  return {[in = operands.inputs, out = operands.outputs] {
    const std::int64_t count = out[0].count() / Bfloats::kWidth;
    start(derive_swiglu, blocks_for(count), kThreads, in[0].as<Bfloats>(), in[1].as<Bfloats>(),
          in[2].as<Bfloats>(), count, out[0].as<Bfloats>(), out[1].as<Bfloats>());
  }};
}

Kernel bind_tree_sum(Device& /*device*/, const Operands& operands) {
  return {[parts = operands.inputs.at(0), sums = operands.outputs.at(0)] {
    with_elements(sums, [&](auto* elements) {
      start(join_parts<Pointee<decltype(elements)>>, blocks_for(sums.count()), kThreads,
            parts.as<float>(), parts.count() / sums.count(), sums.count(), elements);
    });
  }};
}

}  // namespace laptime::bench
