// The kernels that every back end has. Their operands are described with their workloads.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

using Binder = Kernel(Device& device, const Operands& operands);

Binder bind_copy, bind_dispatch, bind_gemm, bind_gemm_ordered, bind_grpo_loss, bind_logp_fused,
    bind_logp_native, bind_pack, bind_sampling_fused, bind_sampling_native, bind_swiglu,
    bind_swiglu_backward, bind_tree_sum;

inline Kernel bind_named(Device& device, std::string_view name, const Operands& operands) {
  const std::initializer_list<std::pair<std::string_view, Binder*>> binders{
      {"copy", bind_copy},
      {"dispatch", bind_dispatch},
      {"gemm", bind_gemm},
      {"gemm-ordered", bind_gemm_ordered},
      {"grpo-loss", bind_grpo_loss},
      {"logp-fused", bind_logp_fused},
      {"logp-native", bind_logp_native},
      {"pack", bind_pack},
      {"sampling-fused", bind_sampling_fused},
      {"sampling-native", bind_sampling_native},
      {"swiglu", bind_swiglu},
      {"swiglu-backward", bind_swiglu_backward},
      {"tree-sum", bind_tree_sum}};
  for (const auto& [known, bind] : binders) {
    if (known == name) return bind(device, operands);
  }
  throw Blocked("the " + device.info.backend + " back end has no kernel " + std::string(name));
}

/// The shape of C = op(A) op(B), all in row-major order. With `accumulate`, the product is added to
/// C. The ordered product can cut K into equal `slices`; C then has the rows of each in turn.
struct GemmShape {
  explicit GemmShape(const Operands& operands)
      : transpose_a(operands.number("transpose_a") != 0),
        transpose_b(operands.number("transpose_b") != 0),
        beta(static_cast<float>(operands.number("accumulate"))),
        slices(static_cast<int>(operands.number("slices", 1))),
        m(static_cast<int>(operands.outputs.at(0).rows() / slices)),
        n(static_cast<int>(operands.outputs.at(0).columns())),
        k(static_cast<int>(transpose_a ? operands.inputs.at(0).rows()
                                       : operands.inputs.at(0).columns())),
        stride_a(transpose_a ? m : k),
        stride_b(transpose_b ? k : n) {}

  bool transpose_a;
  bool transpose_b;
  float beta;
  int slices;
  int m;
  int n;
  int k;
  int stride_a;
  int stride_b;
};

}  // namespace laptime::bench
