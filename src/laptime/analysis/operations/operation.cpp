#include "laptime/analysis/operations/operation.h"

#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/base/data.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

constexpr std::array kFamilies{describe_gemm, describe_linear, describe_experts, describe_attention,
                               describe_convolution};

constexpr auto kAliases = std::to_array<Pair>({
    {"fused_rms_norm", "rms_norm"},
    {"fused_rms_norm_backward", "rms_norm_backward"},
    {"batch_norm_legit", "batch_norm"},
    {"batch_norm_legit_no_training", "batch_norm"},
    {"batch_norm_with_update", "batch_norm"},
    {"max_pool2d_with_indices", "max_pool2d"},
    {"max_pool2d_with_indices_backward", "max_pool2d_backward"},
    {"max_pool3d_with_indices", "max_pool3d"},
    {"max_pool3d_with_indices_backward", "max_pool3d_backward"},
    {"softmax_backward_data", "softmax_backward"},
    {"log_softmax_backward_data", "log_softmax_backward"},
    {"nll_loss_forward", "nll_loss"},
    {"nll_loss2d_forward", "nll_loss2d"},
    {"embedding_dense_backward", "embedding_backward"},
    {"index_put_impl", "index_put"},
    {"fused_dropout", "dropout"},
});

// In order: a later word may be part of an earlier one.
constexpr auto kCollectives = std::to_array<Pair>({
    {"allreduce", "all_reduce"},
    {"crossdevicereduce", "all_reduce"},
    {"reducescatter", "reduce_scatter"},
    {"allgather", "all_gather"},
    {"alltoall", "all_to_all"},
    {"all2all", "all_to_all"},
    // The kernels of dispatch and combine may have "send" or "reduce" in their names.
    {"epdispatch", "dispatch"},
    {"a2adispatch", "dispatch"},
    {"epcombine", "combine"},
    {"a2acombine", "combine"},
    {"combinereduce", "combine"},
    {"broadcast", "broadcast"},
    {"barrier", "barrier"},
    {"sendrecv", "send_recv"},
    {"send", "send"},
    {"recv", "recv"},
    {"reduce", "reduce"},
    {"gather", "gather"},
    {"scatter", "scatter"},
});

/// Reads data/operators.txt, in which each line is a category followed by its operations.
std::map<std::string_view, Category> read_operator_categories() {
  std::map<std::string_view, Category> table;
  for (const std::string_view line : split(data::operators(), '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto category = from_name<Category>(words[0]);
    if (!category) continue;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (!words[i].empty()) table[words[i]] = *category;
    }
  }
  return table;
}

Category listed_category(std::string_view operation) {
  static const auto categories = read_operator_categories();
  if (const auto found = categories.find(operation); found != categories.end()) {
    return found->second;
  }
  if (operation.starts_with("foreach_")) return Category::kElementwise;
  return Category::kOther;
}

/// A custom operator may take indices before its data, and may quantise that data for its GEMM.
void choose_custom_dtype(Operation& operation, const std::vector<Tensor>& tensors,
                         LaunchedKernel kernel) {
  const auto data = std::ranges::find_if(tensors, is_floating_point, &Tensor::dtype);
  if (data != tensors.end()) operation.dtype = data->dtype;
  if (kernel.category != Category::kGemm || tensors.empty()) return;
  const std::string_view named = dtype_in_name(kernel.name);
  if (named.starts_with("fp8") || named == "fp4") operation.dtype = named;
}

/// Returns empty inputs, for asking a family whether an operator is its own.
Inputs no_inputs() {
  static const Symbols none;
  return {none, {}};
}

/// Returns whether the operator runs GEMMs of a known shape among kernels of other kinds.
bool wraps_gemm(std::string_view name) {
  return describe_linear(name, no_inputs()) || describe_experts(name, no_inputs());
}

Operation describe_plain(std::string_view name, const Inputs& inputs, LaunchedKernel kernel) {
  constexpr std::size_t kMaxShapes = 6;  // enough to tell calls apart, and short enough to show
  Operation operation;
  operation.operation = neutral_name(name);
  operation.category = listed_category(operation.operation);
  const std::vector<Tensor> tensors = inputs.tensors();
  // Back ends pass a norm's weights and statistics in different orders.
  const std::size_t shapes = operation.category == Category::kNorm ? 1 : kMaxShapes;
  for (const Tensor& tensor : tensors) {
    if (operation.shapes.size() < shapes) operation.shapes.push_back(tensor.dims);
    if (operation.dtype.empty() || operation.dtype == "bool") operation.dtype = tensor.dtype;
  }
  if (const auto list = inputs.list(0); list && tensors.empty()) operation.shapes = {{list->at(1)}};
  if (operation.operation == "copy" && tensors.size() == 2) {
    operation.shapes.resize(1);
    operation.dtype = tensors[0].dtype;
    if (tensors[1].dtype != tensors[0].dtype) operation.variant = "from " + tensors[1].dtype;
  }
  operation.layout = layout_text(tensors);
  if (!name.starts_with("aten::") && !name.starts_with("triton_")) {
    choose_custom_dtype(operation, tensors, kernel);
  }
  if (const auto cost = server_operator_cost(name, inputs)) {
    operation.cost = *cost;
  } else {
    operation.cost = streaming_cost(operation, inputs, element_size_in_name(kernel.name));
  }
  return operation;
}

}  // namespace

std::string neutral_name(std::string_view name) {
  consume(name, "autograd::engine::evaluate_function: ");
  // Compilers number their kernels anew each time.
  if (strip_digits(name).ends_with('_') &&
      (name.starts_with("triton_") || name.starts_with("wrapped_") || contains(name, "fusion"))) {
    name = strip_digits(name);
    return std::string(name.substr(0, name.size() - 1));
  }
  if (!consume(name, "aten::")) return std::string(name);
  while (name.size() > 1 && name.starts_with('_')) name.remove_prefix(1);
  while (name.size() > 1 && name.ends_with('_')) name.remove_suffix(1);
  for (const auto* backend : {"native_", "cudnn_", "miopen_", "mkldnn_"}) consume(name, backend);
  const auto* alias = std::ranges::find(kAliases, name, &Pair::first);
  if (alias != kAliases.end()) name = alias->second;
  return std::string(name);
}

std::string collective_name(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase(letters, '_');
  for (const auto& [word, collective] : kCollectives) {
    if (contains(letters, word)) return std::string(collective);
  }
  return "";
}

bool is_composite_attention(std::string_view name) {
  return name == "aten::_scaled_dot_product_attention_math";
}

Operation describe_operator(std::string_view name, const Inputs& inputs, LaunchedKernel kernel) {
  for (const auto family : kFamilies) {
    if (auto operation = family(name, inputs)) return *operation;
  }
  return describe_plain(name, inputs, kernel);
}

bool belongs_to_operator(std::string_view name, Category kernel) {
  // A kernel of no known category may be the GEMM itself.
  return is_matrix(kernel) || kernel == Category::kOther || !wraps_gemm(name);
}

Ownership ownership(std::string_view name) {
  if (name == "aten::convolution") return Ownership::kDescribesOwner;
  const Inputs inputs = no_inputs();
  if (wraps_gemm(name) || describe_attention(name, inputs) || describe_convolution(name, inputs)) {
    return Ownership::kAllBeneath;
  }
  return Ownership::kOwnKernels;
}

}  // namespace laptime
