// Attention, whichever back end runs it.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/trace/dtype.h"

namespace laptime {
namespace {

enum Layout { kHeadsFirst, kTokensFirst };

/// Positions of inputs. Keys and values follow the query, and a backward operator has the gradient
/// before it. `offsets` is where packed sequences begin: the queries' and the keys', and then the
/// longest of each.
struct AttentionForm {
  std::string_view name;
  Layout layout;
  std::size_t query;
  std::size_t causal;
  std::size_t mask = kNotGiven;
  std::size_t offsets = kNotGiven;
};

constexpr auto kAttentionForms = std::to_array<AttentionForm>({
    {"aten::scaled_dot_product_attention", kHeadsFirst, 0, 5, 3},
    {"aten::_scaled_dot_product_attention_math", kHeadsFirst, 0, 5, 3},
    {"aten::_scaled_dot_product_flash_attention", kHeadsFirst, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_backward", kHeadsFirst, 1, 11},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", kHeadsFirst, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", kHeadsFirst, 1, 7},
    {"aten::_scaled_dot_product_efficient_attention", kHeadsFirst, 0, 6, 3},
    {"aten::_scaled_dot_product_efficient_attention_backward", kHeadsFirst, 1, 11, 4},
    {"aten::_scaled_dot_product_cudnn_attention", kHeadsFirst, 0, 6, 3},
    {"aten::_scaled_dot_product_cudnn_attention_backward", kHeadsFirst, 1, 14, 8},
    {"aten::_scaled_dot_product_fused_attention_overrideable", kHeadsFirst, 0, 5},
    {"aten::_scaled_dot_product_fused_attention_overrideable_backward", kHeadsFirst, 1, 13},
    {"aten::_flash_attention_forward", kTokensFirst, 0, 8, kNotGiven, 3},
    {"aten::_flash_attention_backward", kTokensFirst, 1, 11, kNotGiven, 6},
    {"aten::_efficient_attention_forward", kTokensFirst, 0, 9, kNotGiven, 4},
    {"aten::_efficient_attention_backward", kTokensFirst, 1, 14, kNotGiven, 6},
    {"flash_attn::_flash_attn_forward", kTokensFirst, 0, 5},
    {"flash_attn::_flash_attn_backward", kTokensFirst, 1, 11},
    {"flash_attn::_flash_attn_varlen_forward", kTokensFirst, 0, 9, kNotGiven, 3},
    {"flash_attn::_flash_attn_varlen_backward", kTokensFirst, 1, 15, kNotGiven, 9},
    {"aiter::mha_fwd", kTokensFirst, 0, 5},
    {"aiter::mha_bwd", kTokensFirst, 1, 8},
    {"aiter::fmha_v3_fwd", kTokensFirst, 0, 5},
    {"aiter::fmha_v3_bwd", kTokensFirst, 1, 8},
    {"vllm::unified_attention", kTokensFirst, 0, kNotGiven},
    {"vllm::unified_attention_with_output", kTokensFirst, 0, kNotGiven},
});

enum Axis : std::size_t { kBatch, kHeads, kTokens, kWidth };

/// As (B, H, S, D). Sequences packed end to end are a batch of one.
std::optional<Shape> canonical(const std::optional<Tensor>& tensor, Layout layout) {
  if (!tensor || tensor->dims.size() < 2) return std::nullopt;
  Shape dims = tensor->dims;
  if (dims.size() == 2) dims.insert(dims.begin() + (layout == kHeadsFirst ? 0 : 1), 1);
  const auto last = dims.end() - 3;
  Shape shape{element_count({dims.begin(), last}).value_or(0), last[0], last[1], last[2]};
  if (layout == kTokensFirst) std::swap(shape[kHeads], shape[kTokens]);
  return shape;
}

/// How many pairs of a query and a key are scored.
struct Mask {
  bool causal;
  bool from_first_key;  // PyTorch aligns a causal mask with the first key; the others, the last

  [[nodiscard]] double pairs(double queries, double keys) const {
    if (!causal) return queries * keys;
    const double triangle = std::min(queries, keys) * std::min(queries, keys) / 2;
    return (queries > keys) == from_first_key ? queries * keys - triangle : triangle;
  }
};

/// A trace holds only the number of packed sequences and the longest. The rest are taken as equal.
std::optional<double> packed_pairs(const Inputs& inputs, std::size_t position, Mask mask,
                                   double queries, double keys) {
  const auto offsets = inputs.tensor(position);
  const auto most_queries = inputs.integer(position + 2);
  const auto most_keys = inputs.integer(position + 3);
  if (!offsets || !most_queries || !most_keys || offsets->elements() < 2) return std::nullopt;
  const double others = offsets->elements() - 2;
  const double longest_queries = std::clamp(static_cast<double>(*most_queries), 0.0, queries);
  const double longest_keys = std::clamp(static_cast<double>(*most_keys), 0.0, keys);
  if (others == 0) return mask.pairs(queries, keys);
  return mask.pairs(longest_queries, longest_keys) +
         others * mask.pairs((queries - longest_queries) / others, (keys - longest_keys) / others);
}

}  // namespace

Operation as_attention_gradient(Operation forward) {
  forward.operation = "attention_backward";
  // Five products to the forward's two; and each tensor is read, and its gradient read or written.
  if (forward.cost.flops) *forward.cost.flops *= 2.5;
  if (forward.cost.bytes) *forward.cost.bytes *= 2;
  return forward;
}

std::optional<Operation> describe_attention(std::string_view name, const Inputs& inputs) {
  const AttentionForm* form = find_named(kAttentionForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kAttention, "attention"}};
  const auto finished = [&] {
    return form->query == 0 ? operation : as_attention_gradient(operation);
  };
  const auto tensor = inputs.tensor(form->query);
  const auto query = canonical(tensor, form->layout);
  const auto keys = canonical(inputs.tensor(form->query + 1), form->layout);
  const auto values = canonical(inputs.tensor(form->query + 2), form->layout);
  if (!query || !keys || !values) return finished();
  operation.shapes = {*query};
  if (*keys != *query || *values != *keys) operation.shapes.push_back(*keys);
  if (*values != *keys) operation.shapes.push_back(*values);
  operation.dtype = tensor->dtype;
  const auto causal = inputs.integer(form->causal);
  const Mask mask{causal.value_or(0) != 0, form->layout == kHeadsFirst};
  if (mask.causal) add_variant(operation, "causal");
  if (inputs.tensor(form->mask)) add_variant(operation, "masked");

  const auto size = [](const Shape& shape, Axis axis) { return static_cast<double>(shape[axis]); };
  std::optional<double> pairs = mask.pairs(size(*query, kTokens), size(*keys, kTokens));
  if (form->layout == kTokensFirst && (tensor->dims.size() < 4 || inputs.tensor(form->offsets))) {
    add_variant(operation, "packed");
    pairs = packed_pairs(inputs, form->offsets, mask, size(*query, kTokens), size(*keys, kTokens));
  }
  if (!pairs) return finished();  // as with a paged cache, whose length is not recorded
  const double heads = size(*query, kBatch) * size(*query, kHeads);
  // Without the scalars, as in traces before 2023, the mask and so the FLOPs are unknown.
  if (causal) {
    operation.cost.flops = 2 * heads * *pairs * (size(*query, kWidth) + size(*values, kWidth));
  }
  if (const auto element = dtype_size(tensor->dtype)) {
    const double results = heads * size(*query, kTokens) * size(*values, kWidth);
    operation.cost.bytes =
        *element * (product(*query) + product(*keys) + product(*values) + results);
  }
  return finished();
}

}  // namespace laptime
