// The shapes and cost of mixtures of experts. A trace has the tokens and how many experts each one
// chooses, but not which. So the FLOPs are known only if every expert is on this device, and the
// bytes only if there are enough tokens to reach them all.
#include <fmt/format.h>

#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// The inputs that these operators begin with. The weights are (experts, N, K).
enum ExpertsInput : std::size_t { kTokenRows, kUpWeights, kDownWeights, kChoiceWeights, kChoices };

struct ExpertsForm {
  std::string_view name;
  /// The position of a flag that is set if some experts are elsewhere. Operators without one are
  /// then given a map or a mask of the experts.
  std::size_t filter = kNotGiven;
};

constexpr auto kExpertsForms = std::to_array<ExpertsForm>({
    {"vllm::fused_experts"},
    {"vllm::inplace_fused_experts"},
    {"vllm::outplace_fused_experts"},
    {"vllm::rocm_aiter_fused_moe"},
    {"vllm::rocm_aiter_asm_moe_tkw1"},
    {"aiter::fused_moe_"},
    {"sglang::inplace_fused_experts", 25},
    {"sglang::outplace_fused_experts", 26},
});

constexpr std::string_view kRoutingUnknown = "routing unknown";

bool is_index_vector(const std::optional<Tensor>& tensor) {
  return tensor && tensor->dims.size() == 1 &&
         (tensor->dtype == "int32" || tensor->dtype == "int64" || tensor->dtype == "bool");
}

bool has_every_expert(const ExpertsForm& form, const Inputs& inputs) {
  if (form.filter != kNotGiven) return inputs.flag(form.filter) == false;
  for (std::size_t position = kChoices + 1; position < inputs.size(); ++position) {
    if (is_index_vector(inputs.tensor(position))) return false;
  }
  return true;
}

/// Describes both products of a layer: up to the experts' own width, and down again.
Operation describe_layer(const ExpertsForm& form, const Inputs& inputs) {
  Operation operation{{Category::kGemm, "fused_moe"}};
  const auto tokens = inputs.tensor(kTokenRows);
  const auto up = inputs.tensor(kUpWeights);
  const auto down = inputs.tensor(kDownWeights);
  const auto choices = inputs.tensor(kChoices);
  if (!tokens || !up || !down || !choices || up->dims.size() != 3 || down->dims.size() != 3) {
    return operation;
  }
  // Quantised weights pack several values along K.
  const std::int64_t hidden = down->dims[1];
  if (up->dims[2] == 0 || hidden % up->dims[2] != 0) return operation;
  const auto inner = element_count(std::array{down->dims[2], hidden / up->dims[2]});
  const auto rows = element_count(choices->dims);
  if (!inner || !rows) return operation;
  operation.shapes = {{1, *rows, up->dims[1], hidden}, {1, *rows, hidden, *inner}};
  operation.dtype = up->dtype;
  operation.variant = fmt::format("{} experts", up->dims[0]);
  if (!has_every_expert(form, inputs)) {
    add_variant(operation, std::string(kRoutingUnknown));
    return operation;
  }
  operation.cost.flops = 2 * (product(operation.shapes[0]) + product(operation.shapes[1]));
  const auto token_bytes = tokens->bytes();
  const auto up_bytes = up->bytes();
  const auto down_bytes = down->bytes();
  if (token_bytes && up_bytes && down_bytes &&
      reaches_every_group(choices->elements(), static_cast<double>(up->dims[0]))) {
    operation.cost.bytes = 2 * *token_bytes + *up_bytes + *down_bytes;
  }
  return operation;
}

/// Describes one of the two products, as Marlin runs it. Its integers are the block's size, the
/// choices of each row, the weights' type, and M, N and K.
Operation describe_marlin_experts(std::string_view name, const Inputs& inputs) {
  enum Integer : std::size_t { kBlock, kTopK, kType, kM, kN, kK };
  constexpr std::size_t kWeights = 2;
  Operation operation{{Category::kGemm, std::string(name)}};
  Shape integers;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (const auto number = inputs.whole_number(position)) integers.push_back(*number);
  }
  const auto tokens = inputs.tensor(kTokenRows);
  const auto weights = inputs.tensor(kWeights);
  if (!tokens || !weights || weights->dims.size() != 3 || integers.size() <= kK ||
      tokens->dims != Shape{integers[kM], integers[kK]} || integers[kN] < 0) {
    return operation;
  }
  const auto rows = element_count(std::array{integers[kM], integers[kTopK]});
  if (!rows || *rows < 0) return operation;
  operation.shapes = {{1, *rows, integers[kN], integers[kK]}};
  operation.dtype = tokens->dtype;
  operation.variant = fmt::format("{} experts", weights->dims[0]);

  // The sorted rows have room to pad a block for each expert of the whole model. With fewer
  // rows than those, they have a block for each row instead, which tells nothing.
  const auto experts = static_cast<double>(weights->dims[0]);
  const auto all_rows = static_cast<double>(*rows);
  const double sorted_rows = all_rows + experts * (static_cast<double>(integers[kBlock]) - 1);
  const bool every_expert = std::ranges::any_of(inputs.tensors(), [&](const Tensor& tensor) {
    return is_index_vector(tensor) && tensor.elements() == sorted_rows;
  });
  if (!every_expert || all_rows <= experts) {
    add_variant(operation, std::string(kRoutingUnknown));
    return operation;
  }
  operation.cost.flops = 2 * product(operation.shapes[0]);
  const auto token_bytes = tokens->bytes();
  const auto weight_bytes = weights->bytes();
  if (token_bytes && weight_bytes && reaches_every_group(all_rows, experts)) {
    const double results = all_rows * static_cast<double>(integers[kN]);
    operation.cost.bytes = *token_bytes + *weight_bytes + results * gemm_result_size(tokens->dtype);
  }
  return operation;
}

}  // namespace

std::optional<Operation> describe_experts(std::string_view name, const Inputs& inputs) {
  if (name == "_moe_C::moe_wna16_marlin_gemm") return describe_marlin_experts(name, inputs);
  const ExpertsForm* form = find_named(kExpertsForms, name);
  if (form == nullptr) return std::nullopt;
  return describe_layer(*form, inputs);
}

}  // namespace laptime
