#include "laptime/readers/hlo/matrix.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/hlo/config.h"

namespace laptime::hlo {
namespace {

const Geometry& geometry_of(const Op& op) {
  static const Geometry none;
  return op.geometry != nullptr ? *op.geometry : none;
}

/// Returns the sizes along `axes`, or nothing if an axis does not exist or is named twice.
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

/// Returns the array with its axes in the order of `axes`.
std::optional<Tensor> permuted(const Array* array, const Shape& axes) {
  if (array == nullptr || axes.size() != array->dims.size()) return std::nullopt;
  const auto dims = sizes_along(array->dims, axes);
  if (!dims) return std::nullopt;
  return Tensor{*dims, sizes_along(array->strides, axes).value_or(Shape{}), array->dtype};
}

/// `shape` is (B, M, N, K).
Operation gemm(Shape shape, const std::string& dtype) {
  CHECK(shape.size() == 4);
  Operation operation{{Category::kGemm, shape[0] == 1 ? "mm" : "bmm", {shape}, dtype}};
  operation.cost.flops = 2 * product(shape);
  return operation;
}

/// One operand of a product, seen as a batch of matrices.
struct Matrices {
  std::int64_t batch = 1;
  std::int64_t free = 1;  // M for the left operand, N for the right
  std::int64_t contracting = 1;
};

std::optional<Matrices> as_matrices(const Array* array, const Shape& batch,
                                    const Shape& contracting) {
  if (array == nullptr) return std::nullopt;
  Shape named = batch;
  named.insert(named.end(), contracting.begin(), contracting.end());
  if (!sizes_along(array->dims, named)) return std::nullopt;
  Matrices matrices;
  for (std::int64_t axis = 0; axis < std::ssize(array->dims); ++axis) {
    const std::int64_t size = array->dims[static_cast<std::size_t>(axis)];
    if (std::ranges::count(batch, axis) > 0) {
      matrices.batch *= size;
    } else if (std::ranges::count(contracting, axis) > 0) {
      matrices.contracting *= size;
    } else {
      matrices.free *= size;
    }
  }
  return matrices;
}

/// XLA may swap a product's operands for Triton, and still lay the result out as it would have
/// been. So N is taken to be the axis that is contiguous in memory. The result's axes from `first`
/// to `end` are those that come from the left operand.
bool is_swapped(const Op& op, std::size_t first, std::size_t end) {
  if (op.results.empty() || op.results[0].strides.size() <= end) return false;
  const Array& result = op.results[0];
  if (product(std::span(result.dims).subspan(end)) == 1) return false;
  for (std::size_t axis = first; axis < end; ++axis) {
    if (result.strides[axis] == 1 && result.dims[axis] > 1) return true;
  }
  return false;
}

Operation describe_dot(const Computation& computation, const Op& op, const DotAxes& axes) {
  const auto left = as_matrices(computation.input(op, 0), axes.batch[0], axes.contracting[0]);
  const auto right = as_matrices(computation.input(op, 1), axes.batch[1], axes.contracting[1]);
  if (!left || !right || left->contracting != right->contracting ||
      (axes.contracting[0].empty() && op.opcode == "custom-call")) {
    return {{Category::kGemm, "mm"}};
  }
  Shape shape{left->batch, left->free, right->free, left->contracting};
  const Array& input = *computation.input(op, 0);
  if (is_swapped(op, axes.batch[0].size(), input.dims.size() - axes.contracting[0].size())) {
    std::swap(shape[1], shape[2]);
  }
  return gemm(shape, input.dtype);
}

/// A TPU runs every product as a convolution, whose spatial axes are the product's extra axes.
/// Returns that product, or nothing if this is a true convolution.
std::optional<Operation> as_product(const Tensor& input, const Tensor& kernel,
                                    const Tensor& output) {
  Shape shape{1, input.dims[0], kernel.dims[0], kernel.dims[1]};
  for (std::size_t axis = 2; axis < input.dims.size(); ++axis) {
    const std::array sizes{input.dims[axis], kernel.dims[axis], output.dims[axis]};
    const std::int64_t n = std::ranges::max(sizes);
    using Sizes = std::array<std::int64_t, 3>;
    // The sizes in the input, the kernel and the output of an axis of B, M, N and K.
    const std::array<Sizes, 4> by_role{{{n, n, n}, {n, 1, n}, {1, n, n}, {n, n, 1}}};
    const auto* role = std::ranges::find(by_role, sizes);
    if (role == by_role.end()) return std::nullopt;
    shape[static_cast<std::size_t>(role - by_role.begin())] *= n;
  }
  return gemm(shape, input.dtype);
}

/// Adds a phrase such as "stride 2" or "pad 1x3" to `words`, unless all `values` are the usual one.
void add_setting(std::vector<std::string>& words, const std::string& name, const Shape& values,
                 std::int64_t usual) {
  if (std::ranges::count(values, usual) == std::ssize(values)) return;
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const std::int64_t value : values) texts.push_back(std::to_string(value));
  if (std::ranges::count(values, values[0]) == std::ssize(values)) texts.resize(1);
  words.push_back(name + " " + join(texts, "x"));
}

/// A library's backward calls keep the axes and the window of the forward call.
Operation describe_convolution(const Computation& computation, const Op& op) {
  const bool to_input = contains(op.target, "BackwardInput");
  const bool to_kernel = contains(op.target, "BackwardFilter");
  // These are the forward call's input, kernel and output. A backward call takes the output's
  // gradient in place of the array whose gradient it returns.
  std::array<const Array*, 3> arrays{computation.input(op, 0), computation.input(op, 1), nullptr};
  if (!op.results.empty()) arrays[2] = op.results.data();
  if (to_input) {
    std::swap(arrays[0], arrays[2]);
  } else if (to_kernel) {
    std::swap(arrays[1], arrays[2]);
  }
  Operation operation{{Category::kConvolution, "convolution"}};
  if (to_input || to_kernel) operation.operation = "convolution_backward";
  const ConvolutionAxes& axes = geometry_of(op).convolution;
  const Window& window = geometry_of(op).window;
  const auto input = permuted(arrays[0], axes.input);
  const auto kernel = permuted(arrays[1], axes.kernel);
  const auto output = permuted(arrays[2], axes.output);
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
                         std::max(1.0, product(window.input_dilation));
  std::vector<std::string> words;
  if (product(window.input_dilation) > 1) words.emplace_back("transposed");
  add_setting(words, "stride", window.stride, 1);
  add_setting(words, "pad", window.padding, 0);
  add_setting(words, "dilation", window.dilation, 1);
  if (to_input) {
    words.emplace_back("no weight gradient");
  } else if (to_kernel) {
    words.emplace_back("no input gradient");
  }
  operation.variant = join(words, ", ");
  return operation;
}

/// Returns the shapes of the query, key and value as (batch, heads, tokens, width). `scores` is
/// (batch, heads, query tokens, key tokens). The result is empty if an operand does not fit.
std::vector<Shape> attention_shapes(const Computation& computation, const Op& op,
                                    const Shape& scores) {
  std::vector<Shape> shapes;
  for (std::size_t position = 0; position < 3; ++position) {
    const Array* array = computation.input(op, position);
    if (array == nullptr || array->dims.size() != 4 || array->dims[3] == 0) return {};
    // An operand's first three axes may be in any order, so the heads are what is left of them.
    const std::int64_t tokens = position == 0 ? scores[2] : scores[3];
    const std::int64_t heads =
        array->dims[0] * array->dims[1] * array->dims[2] / scores[0] / tokens;
    shapes.push_back({scores[0], heads, tokens, array->dims[3]});
  }
  return shapes;
}

Operation describe_attention(const Computation& computation, const Op& op) {
  // The backward pass does five products for the forward pass's two.
  constexpr double kBackwardFlopsRatio = 2.5;
  // This much text holds the longest name of a mask, "PADDING_CAUSAL", with its quotes.
  constexpr std::size_t kMaskNameLength = 16;
  const bool backward = contains(op.target, "Backward");
  Operation operation{{Category::kAttention, backward ? "attention_backward" : "attention"}};
  const Shape scores = list_at(after_key(op.config, "intermediate_tensor_shape"), "dimensions");
  if (scores.size() != 4 || std::ranges::min(scores) <= 0 || !element_count(scores)) {
    return operation;
  }
  operation.shapes = attention_shapes(computation, op, scores);
  if (operation.shapes.empty()) return operation;
  const auto widths = static_cast<double>(operation.shapes[0][3] + operation.shapes[2][3]);
  // A shape at the end that repeats the one before it is left out.
  if (operation.shapes[2] == operation.shapes[1]) operation.shapes.pop_back();
  if (operation.shapes.size() == 2 && operation.shapes[1] == operation.shapes[0]) {
    operation.shapes.pop_back();
  }
  operation.dtype = computation.input(op, 0)->dtype;
  const std::string_view mask = after_key(op.config, "mask_type").substr(0, kMaskNameLength);
  const bool causal = contains(mask, "CAUSAL");
  if (causal) operation.variant = "causal";
  // The FLOPs stay unknown where it is not known how much the mask leaves out.
  const std::string_view window = after_key(op.config, "sliding_window_length");
  if (contains(mask, "PADDING") || (!window.empty() && !window.starts_with('0')) ||
      (causal && scores[2] != scores[3])) {
    return operation;
  }
  double flops = 2 * product(scores) * widths;
  if (causal) flops /= 2;
  if (backward) flops *= kBackwardFlopsRatio;
  operation.cost.flops = flops;
  return operation;
}

}  // namespace

std::optional<Operation> describe_matrix(const Computation& computation, const Op& op) {
  if (op.is_any({"dot", "scaled-dot"})) return describe_dot(computation, op, geometry_of(op).dot);
  if (op.target.empty() && !op.is_any({"ragged-dot", "convolution"})) return std::nullopt;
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
  const DotAxes axes{.contracting = {list_at(op.config, "lhs_contracting_dimensions"),
                                     list_at(op.config, "rhs_contracting_dimensions")},
                     .batch = {list_at(op.config, "lhs_batch_dimensions"),
                               list_at(op.config, "rhs_batch_dimensions")}};
  return describe_dot(computation, op, axes);
}

}  // namespace laptime::hlo
