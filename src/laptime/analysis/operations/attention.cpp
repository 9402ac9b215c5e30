// The shapes and cost of attention, whichever back end runs it. Where a trace does not show how
// many keys each query sees, there is no cost, and the variant says why.
#include "laptime/analysis/operations/attention_forms.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

enum Axis : std::size_t { kBatch, kHeads, kTokens, kWidth };

double extent(const Shape& shape, Axis axis) {
  return static_cast<double>(shape[axis]);
}

/// Returns the shape as (B, H, S, D). Sequences packed end to end are a batch of one.
std::optional<Shape> canonical(const std::optional<Tensor>& tensor, AttentionLayout layout) {
  if (!tensor || tensor->dims.size() < 2) return std::nullopt;
  const bool heads_first = layout == AttentionLayout::kHeadsFirst;
  Shape dims = tensor->dims;
  if (layout == AttentionLayout::kTokensBeforeBatch && dims.size() == 4) {
    std::swap(dims[0], dims[1]);
  }
  if (dims.size() == 2) dims.insert(dims.begin() + (heads_first ? 0 : 1), 1);
  const auto last = dims.end() - 3;
  Shape shape{element_count({dims.begin(), last}).value_or(0), last[0], last[1], last[2]};
  if (!heads_first) std::swap(shape[kHeads], shape[kTokens]);
  return shape;
}

/// The inputs that say where sequences lie. Back ends order them differently, but all give them as
/// 32-bit integers, and follow them with the longest sequence of queries and of keys.
struct SequenceInputs {
  std::vector<Shape> indices;  // the dimensions of each: offsets, lengths or a table of pages
  Shape integers;              // the scalars after the first of those

  [[nodiscard]] bool has_page_table() const {
    return std::ranges::any_of(indices, [](const Shape& dims) { return dims.size() > 1; });
  }
};

SequenceInputs sequence_inputs(const AttentionForm& form, const Inputs& inputs,
                               const Tensor& query) {
  SequenceInputs found;
  // Such a batch is never packed. Its indices are a block mask's, or offsets of equal steps.
  if (form.layout == AttentionLayout::kHeadsFirst && query.dims.size() >= 4) return found;
  for (std::size_t position = form.query; position < inputs.size(); ++position) {
    const auto tensor = inputs.tensor(position);
    if (tensor && tensor->dtype == "int32" && !tensor->dims.empty() && tensor->elements() > 0) {
      found.indices.push_back(tensor->dims);
    }
    const auto number = inputs.whole_number(position);
    if (number && !found.indices.empty()) found.integers.push_back(*number);
  }
  return found;
}

/// Sequences of equal length, which stand in for the real sequences of a call.
struct Sequences {
  double count = 1;
  double queries = 0;
  double keys = 0;
  bool exact = true;  // if false, the real sequences are at least as much work
};

/// A trace holds only the number of packed sequences, their total tokens, and a limit on their
/// length. In self-attention, sequences of equal length are the least work, and so give a lower
/// bound. Uneven queries with differently uneven keys could be almost no work, so they give
/// nothing.
std::optional<Sequences> packed_sequences(const SequenceInputs& given, const Shape& query,
                                          const Shape& keys) {
  const bool only_offsets = given.indices.size() == 2 && given.indices[0] == given.indices[1];
  if (!only_offsets || given.indices[0][0] < 2 || given.integers.size() < 2 || query[kBatch] != 1) {
    return std::nullopt;
  }
  const auto count = static_cast<double>(given.indices[0][0] - 1);
  const auto max_queries = static_cast<double>(given.integers[0]);
  const auto max_keys = static_cast<double>(given.integers[1]);
  Sequences mean{count, extent(query, kTokens) / count, extent(keys, kTokens) / count};
  // Some tokens are padding, in no sequence.
  if (mean.queries > max_queries || mean.keys > max_keys) return std::nullopt;
  mean.exact = count == 1 || (mean.queries == max_queries && mean.keys == max_keys);
  const bool self_attention = mean.queries == mean.keys && max_queries == max_keys;
  if (!mean.exact && !self_attention) return std::nullopt;
  return mean;
}

/// Without the mask, the FLOPs are unknown and every key is taken to be read.
Cost attention_cost(const Shape& query, const Shape& keys, const Shape& values,
                    const std::string& dtype, const Sequences& sequences,
                    const std::optional<AttentionMask>& mask) {
  Cost cost;
  const double heads = extent(query, kBatch) * extent(query, kHeads);
  double share_seen = 1;
  if (mask) {
    const double pairs = sequences.count * mask->pairs(sequences.queries, sequences.keys);
    cost.flops = 2 * heads * pairs * (extent(query, kWidth) + extent(values, kWidth));
    share_seen = mask->keys_seen(sequences.queries, sequences.keys) / std::max(sequences.keys, 1.0);
  }
  if (const auto element = dtype_size(dtype)) {
    const double results = heads * extent(query, kTokens) * extent(values, kWidth);
    cost.bytes =
        *element * (product(query) + share_seen * (product(keys) + product(values)) + results);
  }
  return cost;
}

/// FlashAttention 3 can score a second query against the values, for latent attention.
bool has_second_query(const AttentionForm& form, const Inputs& inputs) {
  constexpr std::size_t kSecondQuery = 5;
  const auto second = inputs.tensor(kSecondQuery);
  return form.mask == MaskForm::kFlash && !form.backward && second && second->dims.size() > 2;
}

/// Keys and caches come in many layouts. They are read only where their heads come just before a
/// width like the query's. In latent attention the widths differ, and so does the cost.
std::optional<PagedAttention> paged_heads(const Shape& query, const std::optional<Tensor>& keys) {
  // No head is wider, unless it is a latent one.
  constexpr std::int64_t kMaxHeadWidth = 256;
  if (query[kWidth] > kMaxHeadWidth) return std::nullopt;
  PagedAttention paged{extent(query, kBatch) * extent(query, kTokens), extent(query, kHeads), 0,
                       extent(query, kWidth)};
  if (keys && keys->dims.size() >= 3 && keys->dims.back() == query[kWidth]) {
    const std::int64_t heads = keys->dims[keys->dims.size() - 2];
    if (heads > 0 && query[kHeads] % heads == 0) paged.key_heads = static_cast<double>(heads);
  }
  return paged;
}

/// Describes the operator as if it were the forward pass.
Operation describe_forward(const AttentionForm& form, const Inputs& inputs) {
  Operation operation{{Category::kAttention, "attention"}};
  const auto tensor = inputs.tensor(form.query);
  if (!tensor) return operation;
  const SequenceInputs given = sequence_inputs(form, inputs, *tensor);
  const bool is_packed = !given.indices.empty() ||
                         (form.layout == AttentionLayout::kTokensFirst && tensor->dims.size() < 4);
  // Every back end has packed tokens before their heads.
  AttentionLayout layout = form.layout;
  if (is_packed && tensor->dims.size() == 3) layout = AttentionLayout::kTokensFirst;
  const auto query = canonical(tensor, layout);
  if (!query) return operation;
  operation.shapes = {*query};
  operation.dtype = tensor->dtype;
  if (form.mask == MaskForm::kPaged || given.has_page_table()) {
    operation.variant = "paged";  // the keys' shape is that of the whole cache
    operation.paged = paged_heads(*query, inputs.tensor(form.query + 1));
    return operation;
  }
  const auto keys = canonical(inputs.tensor(form.query + 1), layout);
  const auto values = canonical(inputs.tensor(form.query + 2), layout);
  if (!keys || !values) return operation;
  if (*keys != *query || *values != *keys) operation.shapes.push_back(*keys);
  if (*values != *keys) operation.shapes.push_back(*values);

  const auto mask = read_mask(form, inputs);
  std::optional<Sequences> sequences{{1, extent(*query, kTokens), extent(*keys, kTokens)}};
  if (mask) operation.variant = mask->text(sequences->queries, sequences->keys);
  if (inputs.tensor(form.bias)) add_variant(operation, "masked");
  if (!mask && (form.mask == MaskForm::kFlex || form.mask == MaskForm::kUnrecorded)) {
    add_variant(operation, "mask unknown");
    return operation;
  }
  if (is_packed) {
    sequences = packed_sequences(given, *query, *keys);
    if (!sequences) {
      add_variant(operation, "lengths unknown");
      return operation;
    }
    add_variant(operation, sequences->exact ? "packed" : "packed, lower bound");
  }
  operation.cost = attention_cost(*query, *keys, *values, tensor->dtype, *sequences, mask);
  if (has_second_query(form, inputs)) operation.cost = {};
  return operation;
}

}  // namespace

Operation as_attention_gradient(Operation forward) {
  forward.operation = "attention_backward";
  // The backward pass has five matrix products where the forward pass has two. It reads each
  // tensor, and reads or writes its gradient.
  if (forward.cost.flops) *forward.cost.flops *= 2.5;
  if (forward.cost.bytes) *forward.cost.bytes *= 2;
  return forward;
}

std::optional<Operation> describe_attention(std::string_view name, const Inputs& inputs) {
  const auto form = find_attention_form(name, inputs);
  if (!form) return std::nullopt;
  Operation operation = describe_forward(*form, inputs);
  if (form->backward) return as_attention_gradient(std::move(operation));
  return operation;
}

}  // namespace laptime
