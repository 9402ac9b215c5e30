#include "laptime/readers/hlo/matrix.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime::hlo {
namespace {

/// The text that follows `"key":` in JSON.
std::string_view after_key(std::string_view config, const std::string& key) {
  const std::size_t at = config.find('"' + key + '"');
  if (at == std::string_view::npos) return {};
  config = trim_front(config.substr(at + key.size() + 2));
  return consume(config, ":") ? trim_front(config) : "";
}

/// A list of numbers, which are written as strings.
Shape list_at(std::string_view config, const std::string& key) {
  std::string_view list = after_key(config, key);
  Shape numbers;
  if (!consume(list, "[")) return numbers;
  for (const std::string_view item : split(list.substr(0, list.find(']')), ',')) {
    std::string digits(trim(item));
    std::erase(digits, '"');
    if (!digits.empty()) numbers.push_back(parse_number<std::int64_t>(digits).value_or(-1));
  }
  return numbers;
}

/// The sizes along `axes`; nothing if one is not there, or is named twice.
std::optional<Shape> sizes_along(const Shape& dims, const Shape& axes) {
  Shape sizes;
  for (const std::int64_t axis : axes) {
    if (axis < 0 || axis >= std::ssize(dims) || std::ranges::count(axes, axis) > 1) {
      return std::nullopt;
    }
    sizes.push_back(dims[static_cast<std::size_t>(axis)]);
  }
  return sizes;
}

/// The same array, with its axes in this order.
std::optional<Tensor> permuted(const Array* array, const Shape& axes) {
  if (array == nullptr || axes.size() != array->dims.size()) return std::nullopt;
  const auto dims = sizes_along(array->dims, axes);
  if (!dims) return std::nullopt;
  return Tensor{*dims, sizes_along(array->strides, axes).value_or(Shape{}), array->dtype};
}

Operation gemm(Shape shape, const std::string& dtype) {
  Operation operation{{Category::kGemm, shape[0] == 1 ? "mm" : "bmm", {shape}, dtype}};
  operation.cost.flops = 2 * product(shape);
  return operation;
}

/// An operand as (batch, free, contracting).
std::optional<Shape> as_matrices(const Array* array, const Shape& batch, const Shape& contracting) {
  if (array == nullptr) return std::nullopt;
  Shape named = batch;
  named.insert(named.end(), contracting.begin(), contracting.end());
  if (!sizes_along(array->dims, named)) return std::nullopt;
  Shape sizes{1, 1, 1};
  for (std::int64_t axis = 0; axis < std::ssize(array->dims); ++axis) {
    const bool is_free = std::ranges::count(named, axis) == 0;
    const std::size_t role = std::ranges::count(batch, axis) > 0 ? 0 : 2 - (is_free ? 1U : 0U);
    sizes[role] *= array->dims[static_cast<std::size_t>(axis)];
  }
  return sizes;
}

/// XLA may swap a product's operands for Triton, and lay its result out as it would have been. So
/// N is taken to be what runs fastest in memory. The left's own axes are from `first` to `end`.
bool is_swapped(const Op& op, std::size_t first, std::size_t end) {
  if (op.results.empty() || op.results[0].strides.size() <= end) return false;
  const Array& result = op.results[0];
  if (product(Shape(result.dims.begin() + static_cast<std::ptrdiff_t>(end), result.dims.end())) ==
      1) {
    return false;
  }
  for (std::size_t axis = first; axis < end; ++axis) {
    if (result.strides[axis] == 1 && result.dims[axis] > 1) return true;
  }
  return false;
}

Operation describe_dot(const Computation& computation, const Op& op, const DotAxes& axes) {
  const auto left = as_matrices(computation.input(op, 0), axes.batch[0], axes.contracting[0]);
  const auto right = as_matrices(computation.input(op, 1), axes.batch[1], axes.contracting[1]);
  if (!left || !right || (*left)[2] != (*right)[2] ||
      (axes.contracting[0].empty() && op.opcode == "custom-call")) {
    return {{Category::kGemm, "mm"}};
  }
  Shape shape{(*left)[0], (*left)[1], (*right)[1], (*left)[2]};
  const Array& input = *computation.input(op, 0);
  if (is_swapped(op, axes.batch[0].size(), input.dims.size() - axes.contracting[0].size())) {
    std::swap(shape[1], shape[2]);
  }
  return gemm(shape, input.dtype);
}

/// A TPU runs each product as a convolution, whose spatial axes are the product's further ones.
std::optional<Operation> as_product(const Tensor& input, const Tensor& kernel,
                                    const Tensor& output) {
  Shape shape{1, input.dims[0], kernel.dims[0], kernel.dims[1]};
  for (std::size_t axis = 2; axis < input.dims.size(); ++axis) {
    const std::array sizes{input.dims[axis], kernel.dims[axis], output.dims[axis]};
    const std::int64_t n = std::ranges::max(sizes);
    using Sizes = std::array<std::int64_t, 3>;
    const std::array<Sizes, 4> by_role{{{n, n, n}, {n, 1, n}, {1, n, n}, {n, n, 1}}};
    const auto* role = std::ranges::find(by_role, sizes);
    if (role == by_role.end()) return std::nullopt;
    shape[static_cast<std::size_t>(role - by_role.begin())] *= n;
  }
  return gemm(shape, input.dtype);
}

void add_setting(std::vector<std::string>& words, const std::string& name, const Shape& values,
                 std::int64_t usual) {
  if (std::ranges::count(values, usual) == std::ssize(values)) return;
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const std::int64_t value : values) texts.push_back(std::to_string(value));
  if (std::ranges::count(values, values[0]) == std::ssize(values)) texts.resize(1);
  words.push_back(name + " " + join(texts, "x"));
}

/// A library's backward calls keep the axes and window of the forward one.
Operation describe_convolution(const Computation& computation, const Op& op) {
  const bool to_input = contains(op.target, "BackwardInput");
  const bool to_kernel = contains(op.target, "BackwardFilter");
  std::array arrays{computation.input(op, 0), computation.input(op, 1),
                    op.results.empty() ? nullptr : op.results.data()};
  if (to_input || to_kernel) std::swap(arrays.at(to_input ? 0 : 1), arrays[2]);
  Operation operation{
      {Category::kConvolution, to_input || to_kernel ? "convolution_backward" : "convolution"}};
  const auto input = permuted(arrays[0], op.convolution.input);
  const auto kernel = permuted(arrays[1], op.convolution.kernel);
  const auto output = permuted(arrays[2], op.convolution.output);
  if (!input || !kernel || !output || input->dims.size() < 2 ||
      input->dims.size() != kernel->dims.size() || input->dims.size() != output->dims.size()) {
    return operation;
  }
  if (input->dims[1] == kernel->dims[1] && op.opcode == "convolution" &&
      (input->dims.size() == 2 || !contains(op.path, "conv_general"))) {
    if (auto dot = as_product(*input, *kernel, *output)) return *dot;
  }
  operation.shapes = {input->dims, kernel->dims};
  operation.dtype = input->dtype;
  operation.layout = layout_text({*input, *kernel});
  // The holes of a dilated input are not multiplied.
  operation.cost.flops = 2 * output->elements() * product(std::span(kernel->dims).subspan(1)) /
                         std::max(1.0, product(op.window.input_dilation));
  std::vector<std::string> words;
  if (product(op.window.input_dilation) > 1) words.emplace_back("transposed");
  add_setting(words, "stride", op.window.stride, 1);
  add_setting(words, "pad", op.window.padding, 0);
  add_setting(words, "dilation", op.window.dilation, 1);
  if (to_input || to_kernel) {
    words.emplace_back(to_input ? "no weight gradient" : "no input gradient");
  }
  operation.variant = join(words, ", ");
  return operation;
}

Operation describe_attention(const Computation& computation, const Op& op) {
  const bool backward = contains(op.target, "Backward");
  Operation operation{{Category::kAttention, backward ? "attention_backward" : "attention"}};
  const Shape scores = list_at(after_key(op.config, "intermediate_tensor_shape"), "dimensions");
  if (scores.size() != 4 || std::ranges::min(scores) <= 0 || !element_count(scores)) {
    return operation;
  }
  for (std::size_t position = 0; position < 3; ++position) {
    const Array* array = computation.input(op, position);
    if (array == nullptr || array->dims.size() != 4 || array->dims[3] == 0) {
      return {{operation.category, operation.operation}};
    }
    const std::int64_t tokens = scores[position == 0 ? 2 : 3];
    const std::int64_t heads =
        array->dims[0] * array->dims[1] * array->dims[2] / scores[0] / tokens;
    operation.shapes.push_back({scores[0], heads, tokens, array->dims[3]});
  }
  const auto widths = static_cast<double>(operation.shapes[0][3] + operation.shapes[2][3]);
  if (operation.shapes[2] == operation.shapes[1]) operation.shapes.pop_back();
  if (operation.shapes.size() == 2 && operation.shapes[1] == operation.shapes[0]) {
    operation.shapes.pop_back();
  }
  operation.dtype = computation.input(op, 0)->dtype;
  const std::string_view mask = after_key(op.config, "mask_type").substr(0, 16);
  const bool causal = contains(mask, "CAUSAL");
  if (causal) operation.variant = "causal";
  // How much padding or a sliding window leaves out is not known.
  const std::string_view window = after_key(op.config, "sliding_window_length");
  if (contains(mask, "PADDING") || (!window.empty() && !window.starts_with('0')) ||
      (causal && scores[2] != scores[3])) {
    return operation;
  }
  operation.cost.flops = (causal ? 1 : 2) * product(scores) * widths * (backward ? 2.5 : 1);
  return operation;
}

}  // namespace

std::optional<Operation> describe_matrix(const Computation& computation, const Op& op) {
  if (op.is_any({"dot", "scaled-dot"})) return describe_dot(computation, op, op.dot);
  if (op.opcode == "ragged-dot" || contains(op.target, "groupedMatmul")) {
    return Operation{{Category::kGemm, "grouped_mm"}};
  }
  if (op.opcode == "convolution" || op.target.starts_with("__cudnn$conv")) {
    if (!contains(op.target, "Reorder")) return describe_convolution(computation, op);
  }
  if (op.target.starts_with("__cudnn$fmha")) return describe_attention(computation, op);
  if (!op.target.starts_with("__cublas$") || !contains_any(op.target, {"gemm", "matmul"})) {
    return std::nullopt;
  }
  return describe_dot(
      computation, op,
      {{list_at(op.config, "lhs_contracting_dimensions"),
        list_at(op.config, "rhs_contracting_dimensions")},
       {list_at(op.config, "lhs_batch_dimensions"), list_at(op.config, "rhs_batch_dimensions")}});
}

}  // namespace laptime::hlo
