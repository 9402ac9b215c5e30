#include "laptime/analysis/operations/attention_forms.h"

#include <array>

namespace laptime {
namespace {

using enum AttentionLayout;
using enum MaskForm;

constexpr auto kForwardForms = std::to_array<AttentionForm>({
    // PyTorch. Only its flash back end aligns a causal mask with the last key.
    {"aten::scaled_dot_product_attention", kHeadsFirst, kFromFirstKey, 0, 5, 3},
    {"aten::_scaled_dot_product_attention_math", kHeadsFirst, kFromFirstKey, 0, 5, 3},
    {"aten::_scaled_dot_product_flash_attention", kHeadsFirst, kToLastKey, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", kHeadsFirst, kFromFirstKey, 0, 4, 5},
    {"aten::_scaled_dot_product_efficient_attention", kHeadsFirst, kFromFirstKey, 0, 6, 3},
    {"aten::_scaled_dot_product_cudnn_attention", kHeadsFirst, kFromFirstKey, 0, 6, 3},
    {"aten::_scaled_dot_product_fused_attention_overrideable", kHeadsFirst, kFromFirstKey, 0, 5, 3},
    {"aten::_flash_attention_forward", kTokensFirst, kToLastKey, 0, 8, kNotGiven, 11},
    {"aten::_flash_attention_forward_no_dropout_inplace", kTokensFirst, kToLastKey, 1, 9, kNotGiven,
     12},
    {"aten::_efficient_attention_forward", kTokensFirst, kMaskType, 0, 9, 3, 13},
    {"aten::_cudnn_attention_forward", kHeadsFirst, kFromFirstKey, 0, 10, 3},
    {"aten::_cudnn_attention_forward_no_dropout_inplace", kHeadsFirst, kFromFirstKey, 1, 8},
    {"FlexAttentionAutogradOp", kHeadsFirst, kUnrecorded},

    // FlashAttention 2 and 3, and the ports of vLLM, SGLang and AITER
    {"flash_attn::_flash_attn_forward", kTokensFirst, kFlash},
    {"flash_attn::_flash_attn_varlen_forward", kTokensFirst, kFlash},
    {"flash_attn_3::_flash_attn_forward", kTokensFirst, kFlash},
    {"flash_attn_3::fwd", kTokensFirst, kFlash},
    {"_vllm_fa2_C::varlen_fwd", kTokensFirst, kFlash},
    {"_vllm_fa3_C::fwd", kTokensFirst, kFlash},
    {"sgl_kernel::fwd", kTokensFirst, kFlash},
    {"aiter::mha_fwd", kTokensFirst, kFlash},
    {"aiter::mha_varlen_fwd", kTokensFirst, kFlash},
    {"aiter::fmha_v3_fwd", kTokensFirst, kFlash},
    {"aiter::fmha_v3_varlen_fwd", kTokensFirst, kFlash},

    {"vllm::unified_attention", kTokensFirst, kPaged},
    {"vllm::unified_attention_with_output", kTokensFirst, kPaged},
    {"_vllm_fa2_C::fwd_kvcache", kTokensFirst, kPaged},
    {"_flashmla_C::dense_decode_fwd", kTokensFirst, kPaged},
    {"_flashmla_C::sparse_decode_fwd", kTokensFirst, kPaged},
    {"_rocm_C::paged_attention", kTokensFirst, kPaged, 4},
    {"aiter::paged_attention_rocm", kTokensFirst, kPaged, 4},
    {"aiter::paged_attention_v1", kTokensFirst, kPaged, 2},
    {"aiter::paged_attention_ragged", kTokensFirst, kPaged, 2},
    {"aiter::mha_batch_prefill", kTokensFirst, kPaged},
    {"aiter::mla_decode_stage1_asm_fwd", kTokensFirst, kPaged},
    {"aiter::mla_prefill_asm_fwd", kTokensFirst, kPaged},
});

// The gradient comes before the query.
constexpr auto kBackwardForms = std::to_array<AttentionForm>({
    {"aten::_scaled_dot_product_flash_attention_backward", kHeadsFirst, kToLastKey, 1, 11},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", kHeadsFirst, kFromFirstKey, 1, 7,
     8},
    {"aten::_scaled_dot_product_efficient_attention_backward", kHeadsFirst, kFromFirstKey, 1, 11,
     4},
    {"aten::_scaled_dot_product_cudnn_attention_backward", kHeadsFirst, kFromFirstKey, 1, 14, 8},
    {"aten::_scaled_dot_product_fused_attention_overrideable_backward", kHeadsFirst, kFromFirstKey,
     1, 13, 4},
    {"aten::_flash_attention_backward", kTokensFirst, kToLastKey, 1, 11, kNotGiven, 15},
    {"aten::_efficient_attention_backward", kTokensFirst, kMaskType, 1, 14, 4, 18},
    {"aten::_cudnn_attention_backward", kHeadsFirst, kFromFirstKey, 1, 14, 8},
    {"flash_attn::_flash_attn_backward", kTokensFirst, kFlash, 1},
    {"flash_attn::_flash_attn_varlen_backward", kTokensFirst, kFlash, 1},
    {"flash_attn_3::_flash_attn_backward", kTokensFirst, kFlash, 1},
    {"flash_attn_3::bwd", kTokensFirst, kFlash, 1},
    {"aiter::mha_bwd", kTokensFirst, kFlash, 1},
    {"aiter::mha_varlen_bwd", kTokensFirst, kFlash, 1},
    {"aiter::fmha_v3_bwd", kTokensFirst, kFlash, 1},
    {"aiter::fmha_v3_varlen_bwd", kTokensFirst, kFlash, 1},

    // A node of autograd is given only the gradient.
    {"FlexAttentionAutogradOpBackward", kHeadsFirst, kUnrecorded, kNotGiven},
    {"FusedAttnFuncBackward", kTokensFirst, kUnrecorded, kNotGiven},
});

/// PyTorch's overloads for fp8 have the same names, and three scales among their inputs.
void allow_for_scales(AttentionForm& form, const Inputs& inputs) {
  constexpr std::size_t kScales = 3;
  const auto query = inputs.tensor(form.query);
  if (!query || !query->dtype.starts_with("fp8")) return;
  if (form.name == "aten::_scaled_dot_product_flash_attention") form.causal += kScales;
  if (form.name == "aten::_flash_attention_forward") form.window += kScales;
}

/// Returns the position of the first tensor of 32-bit integers, or the number of inputs.
std::size_t first_indices(const Inputs& inputs) {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    const auto tensor = inputs.tensor(position);
    if (tensor && tensor->dtype == "int32") return position;
  }
  return inputs.size();
}

/// Inductor may name a template after its neighbours, or after nothing, so flex_attention is
/// recognised by its inputs: the query, keys and values; the statistics of the softmax, and in
/// backward three gradients; then the block mask's counts and indices.
std::optional<AttentionForm> compiled_flex_form(std::string_view name, const Inputs& inputs) {
  constexpr std::size_t kBackwardMask = 8;  // where the block mask begins; in forward, at 4 or 5
  const auto has_rank = [&](std::size_t position, std::size_t rank) {
    const auto tensor = inputs.tensor(position);
    return tensor && tensor->dims.size() == rank;
  };
  const std::size_t mask = first_indices(inputs);
  const bool is_flex = has_rank(0, 4) && has_rank(1, 4) && has_rank(2, 4) && has_rank(mask, 3) &&
                       has_rank(mask + 1, 4);
  if (!is_flex || (mask != 4 && mask != 5 && mask != kBackwardMask)) return std::nullopt;
  return AttentionForm{
      .name = name, .layout = kHeadsFirst, .mask = kFlex, .backward = mask == kBackwardMask};
}

/// Transformer Engine states its layout and mask in strings, which are not recorded, and moves its
/// inputs between versions. The offsets of its sequences come first, and tell the size of the
/// batch.
AttentionForm transformer_engine_form(std::string_view name, const Inputs& inputs) {
  const auto offsets = inputs.tensor(first_indices(inputs));
  for (std::size_t position = 0; offsets && position < inputs.size(); ++position) {
    const auto query = inputs.tensor(position);
    if (!query || query->dims.size() < 3) continue;
    const bool batch_first = static_cast<double>(query->dims[0]) == offsets->elements() - 1;
    return {name, batch_first ? kTokensFirst : kTokensBeforeBatch, kUnrecorded, position};
  }
  return {name, kTokensFirst, kUnrecorded, kNotGiven};
}

/// With no block mask, flex_attention makes one of a single block, and lists no full blocks.
std::optional<AttentionMask> flex_mask(const Inputs& inputs) {
  const std::vector<Tensor> tensors = inputs.tensors();
  const auto indices = inputs.tensor(first_indices(inputs) + 1);
  const bool no_full_blocks = std::ranges::count(tensors, Shape{0}, &Tensor::dims) > 0;
  if (!indices || indices->elements() != 1 || !no_full_blocks) return std::nullopt;
  return AttentionMask{};
}

/// The memory-efficient back end's window counts a query's own key.
std::optional<AttentionMask> typed_mask(const AttentionForm& form, const Inputs& inputs) {
  const auto type = inputs.whole_number(form.causal);
  if (!type) return std::nullopt;
  const std::int64_t window =
      std::max<std::int64_t>(inputs.whole_number(form.window).value_or(0), 0);
  AttentionMask mask = flash_mask(*type != 0, window - 1, -1);
  mask.to_last_key = *type == 2;
  return mask;
}

}  // namespace

std::optional<AttentionForm> find_attention_form(std::string_view name, const Inputs& inputs) {
  if (name.starts_with("triton_tem_") || name.starts_with("triton_flex_")) {
    return compiled_flex_form(name, inputs);
  }
  if (name == "FusedAttnFunc") return transformer_engine_form(name, inputs);
  // SGLang's profiler wraps a library's function in an operator, which it numbers.
  if (name.starts_with("sglang_profiler::attention_paged_attention_ragged")) {
    name = "aiter::paged_attention_ragged";
  }
  if (const AttentionForm* listed = find_named(kForwardForms, name)) {
    AttentionForm form = *listed;
    allow_for_scales(form, inputs);
    return form;
  }
  if (const AttentionForm* listed = find_named(kBackwardForms, name)) {
    AttentionForm form = *listed;
    form.backward = true;
    return form;
  }
  return std::nullopt;
}

std::optional<AttentionMask> read_mask(const AttentionForm& form, const Inputs& inputs) {
  if (form.mask == kFlash) return find_flash_mask(inputs);
  if (form.mask == kMaskType) return typed_mask(form, inputs);
  if (form.mask == kFlex) return flex_mask(inputs);
  const auto causal = inputs.flag(form.causal);
  if (!causal) return std::nullopt;
  AttentionMask mask = flash_mask(*causal, inputs.whole_number(form.window).value_or(-1),
                                  inputs.whole_number(form.window + 1).value_or(-1));
  mask.to_last_key = form.mask == kToLastKey;
  return mask;
}

}  // namespace laptime
