// Attention, whichever back end runs it.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/trace/dtype.h"

namespace laptime {
namespace {

enum class Layout { kHeadsFirst, kTokensFirst };
constexpr std::size_t kNotGiven = 99;

struct AttentionForm {
  std::string_view name;
  Layout layout;
  std::size_t query;  // keys and values follow it; a backward operator has the gradient first
  std::size_t causal;
};

constexpr auto kForms = std::to_array<AttentionForm>({
    {"aten::scaled_dot_product_attention", Layout::kHeadsFirst, 0, 5},
    {"aten::_scaled_dot_product_attention_math", Layout::kHeadsFirst, 0, 5},
    {"aten::_scaled_dot_product_flash_attention", Layout::kHeadsFirst, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_backward", Layout::kHeadsFirst, 1, 11},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", Layout::kHeadsFirst, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", Layout::kHeadsFirst, 1, 7},
    {"aten::_scaled_dot_product_efficient_attention", Layout::kHeadsFirst, 0, 6},
    {"aten::_scaled_dot_product_efficient_attention_backward", Layout::kHeadsFirst, 1, 11},
    {"aten::_scaled_dot_product_cudnn_attention", Layout::kHeadsFirst, 0, 6},
    {"aten::_scaled_dot_product_cudnn_attention_backward", Layout::kHeadsFirst, 1, 14},
    {"aten::_scaled_dot_product_fused_attention_overrideable", Layout::kHeadsFirst, 0, 5},
    {"aten::_scaled_dot_product_fused_attention_overrideable_backward", Layout::kHeadsFirst, 1, 13},
    {"aten::_flash_attention_forward", Layout::kTokensFirst, 0, 8},
    {"aten::_flash_attention_backward", Layout::kTokensFirst, 1, 11},
    {"aten::_efficient_attention_forward", Layout::kTokensFirst, 0, 9},
    {"aten::_efficient_attention_backward", Layout::kTokensFirst, 1, 14},
    {"flash_attn::_flash_attn_forward", Layout::kTokensFirst, 0, 5},
    {"flash_attn::_flash_attn_backward", Layout::kTokensFirst, 1, 11},
    {"flash_attn::_flash_attn_varlen_forward", Layout::kTokensFirst, 0, 9},
    {"flash_attn::_flash_attn_varlen_backward", Layout::kTokensFirst, 1, 15},
    {"aiter::mha_fwd", Layout::kTokensFirst, 0, 5},
    {"aiter::mha_bwd", Layout::kTokensFirst, 1, 8},
    {"aiter::fmha_v3_fwd", Layout::kTokensFirst, 0, 5},
    {"aiter::fmha_v3_bwd", Layout::kTokensFirst, 1, 8},
    {"vllm::unified_attention", Layout::kTokensFirst, 0, kNotGiven},
    {"vllm::unified_attention_with_output", Layout::kTokensFirst, 0, kNotGiven},
});

/// As (B, H, S, D). Sequences packed end to end are a batch of one.
std::optional<Shape> canonical(const std::optional<Tensor>& tensor, Layout layout) {
  if (!tensor || tensor->dims.size() < 2) return std::nullopt;
  Shape dims = tensor->dims;
  if (dims.size() == 2) dims.insert(dims.begin() + (layout == Layout::kHeadsFirst ? 0 : 1), 1);
  const auto last = dims.end() - 3;
  Shape shape{element_count({dims.begin(), last}).value_or(0), last[0], last[1], last[2]};
  if (layout == Layout::kTokensFirst) std::swap(shape[1], shape[2]);
  return shape;
}

}  // namespace

std::optional<Operation> describe_attention(std::string_view name, const Inputs& inputs) {
  const AttentionForm* form = find_named(kForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{
      {Category::kAttention, form->query == 0 ? "attention" : "attention_backward"}};
  const auto tensor = inputs.tensor(form->query);
  const auto query = canonical(tensor, form->layout);
  const auto keys = canonical(inputs.tensor(form->query + 1), form->layout);
  if (!query || !keys) return operation;
  operation.shapes = {*query};
  if (*keys != *query) operation.shapes.push_back(*keys);
  operation.dtype = tensor->dtype;
  if (inputs.integer(form->causal).value_or(0) != 0) add_variant(operation, "causal");
  if (form->layout == Layout::kTokensFirst && tensor->dims.size() < 4) {
    add_variant(operation, "packed");
  }
  return operation;
}

}  // namespace laptime
