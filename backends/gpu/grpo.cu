// The GRPO loss: two fused log-probabilities, their sums, and perhaps the gradient.
#include "backends/common/grpo.h"
#include "backends/common/kernels.h"
#include "backends/gpu/logp.h"
#include "backends/gpu/row.h"

namespace laptime::bench {
namespace {

/// Runs as one block, with a warp for each sequence.
__global__ void __launch_bounds__(1024) sum_losses(Grpo grpo) {
  double active = 0;
  for (std::int64_t i = threadIdx.x; i < grpo.tokens; i += blockDim.x) {
    active += grpo.mask[i] != 0 ? 1 : 0;
  }
  const double divisor = fmax(block_sum(active), kMinActiveTokens);
  double policy = 0;
  double kl = 0;
  for (std::int64_t sequence = threadIdx.x / kLanes; sequence * grpo.length < grpo.tokens;
       sequence += blockDim.x / kLanes) {
    const float gain = grpo.advantage(sequence);
    for (std::int64_t i = threadIdx.x % kLanes; i < grpo.length; i += kLanes) {
      const TokenLoss loss = grpo.at(sequence * grpo.length + i, gain);
      policy += loss.policy;
      kl += loss.kl;
      grpo.slopes[sequence * grpo.length + i] = loss.slope / static_cast<float>(divisor);
    }
  }
  policy = block_sum(policy);
  kl = block_sum(kl);
  if (threadIdx.x == 0) grpo.finish(policy, kl, divisor);
}

/// `logits` and `gradient` must be aligned alike.
template <typename T>
__global__ void write_gradient(Grpo grpo, const T* logits, int columns, T* gradient) {
  for (std::int64_t token = blockIdx.x; token < grpo.tokens; token += gridDim.x) {
    const Row<T> row(logits, token, columns);
    T* out = gradient + token * columns;
    const bool active = grpo.mask[token] != 0;
    const auto id = static_cast<int>(grpo.ids[token]);
    const float chosen = active ? widen(row.data[id]) : 0;
    const float logp = active ? grpo.logp[token] : 0;
    const float slope = grpo.slopes[token];
    const float of_chosen = expm1f(logp);
    const auto derive = [&](float logit, int column) {
      const float chance = fast_exp2((logit - chosen + logp) * kLog2E);
      return active ? -slope * (column == id ? of_chosen : chance) : 0;
    };
    if (static_cast<int>(threadIdx.x) < row.edges) {
      const int column = row.edge_column(static_cast<int>(threadIdx.x));
      store(out[column], derive(widen(row.data[column]), column));
    }
#pragma unroll 4
    for (int index = static_cast<int>(threadIdx.x); index < row.vectors;
         index += static_cast<int>(blockDim.x)) {
      Vector<T> values = active ? row.vector(index) : Vector<T>{};
#pragma unroll
      for (int i = 0; i < row.kWidth; ++i) {
        store(values.at[i], derive(widen(values.at[i]), row.first_column(index) + i));
      }
      values.write_to(out + row.first_column(index));
    }
  }
}

}  // namespace

Kernel bind_grpo_loss(Device& device, const Operands& operands) {
  const Tensor work = device.tensor(DType::kFp32, {3, operands.inputs.at(2).count()});
  const auto launch = [operands, work] {
    const Grpo grpo(operands, work);
    const Tensor& logits = operands.inputs[0];
    start_logp(logits, grpo.ids, grpo.mask, 1, grpo.logp);
    start_logp(operands.inputs[1], grpo.ids, grpo.mask, 1, grpo.reference_logp);
    start(sum_losses, 1, 1024, grpo);
    if (operands.outputs.size() == 1) return;
    with_elements(logits, [&](auto* elements) {
      using T = Pointee<decltype(elements)>;
      start(write_gradient<T>, grpo.tokens, threads_for_row(logits), grpo, elements,
            static_cast<int>(logits.columns()), operands.outputs[1].template as<T>());
    });
  };
  return {launch, "fused log-probabilities, then sums"};
}

}  // namespace laptime::bench
