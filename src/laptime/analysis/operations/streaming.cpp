// Costs of operators that stream through memory. Bytes are the fewest that could move: each input
// read once and each output written once. FLOPs are a nominal count for each element.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

struct Operands {
  std::string_view operation;
  const Inputs& inputs;
  std::vector<Tensor> tensors;  // at least one, each of a known type
  double read;                  // the bytes of all those tensors

  [[nodiscard]] double elements() const { return tensors[0].elements(); }
  [[nodiscard]] double element_size() const { return dtype_size(tensors[0].dtype).value(); }
  [[nodiscard]] double first_bytes() const { return elements() * element_size(); }
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Cost elementwise(const Operands& in) {
  std::vector<double> extents;  // of the broadcast result, from the last axis
  double size = 1;
  for (const Tensor& tensor : in.tensors) {
    extents.resize(std::max(extents.size(), tensor.dims.size()), 1);
    for (std::size_t i = 0; i < tensor.dims.size(); ++i) {
      const auto extent = static_cast<double>(tensor.dims[tensor.dims.size() - 1 - i]);
      if (extent != 1) extents[i] = extent;
    }
    size = std::max(size, dtype_size(tensor.dtype).value());
  }
  double results = 1;
  for (const double extent : extents) results *= extent;
  const bool gives_booleans = is_one_of(in.operation, {"eq", "ne", "lt", "le", "gt", "ge"}) ||
                              in.operation.starts_with("is") ||
                              in.operation.starts_with("logical_");
  return {results, in.read + results * (gives_booleans ? 1 : size)};
}

Cost fill(const Operands& in) {
  return {0, in.first_bytes()};
}

Cost copy(const Operands& in) {
  // With two tensors, one of them is the destination.
  if (in.tensors.size() > 1) return {0, in.read};
  return {0, in.read + in.first_bytes()};
}

Cost reduce(const Operands& in) {
  if (in.tensors.size() > 1 && is_one_of(in.operation, {"max", "min"})) return elementwise(in);
  const Shape& dims = in.tensors[0].dims;
  const auto axes = in.inputs.integers(contains(in.operation, "norm") ? 2 : 1);
  double results = axes ? in.elements() : 1;
  for (std::int64_t axis : axes.value_or(Shape{})) {
    if (axis < 0) axis += std::ssize(dims);
    if (axis >= 0 && axis < std::ssize(dims)) {
      results /= std::max(1.0, static_cast<double>(dims[static_cast<std::size_t>(axis)]));
    }
  }
  return {in.elements(), in.read + results * in.element_size()};
}

/// Reads its inputs, and writes one result of the first one's size.
template <int FlopsPerElement>
Cost in_and_out(const Operands& in) {
  return {FlopsPerElement * in.elements(), in.read + in.first_bytes()};
}

Cost softmax(const Operands& in) {
  const bool widens = in.operation != "safe_softmax" && in.inputs.integer(2) == 1;
  constexpr double kFlopsPerElement = 5;  // maximum, subtraction, exponential, sum and division
  constexpr double kFp32Bytes = 4;
  const double written = widens ? kFp32Bytes * in.elements() : in.first_bytes();
  return {kFlopsPerElement * in.elements(), in.read + written};
}

/// Only the rows that the indices name are touched.
Cost lookup(const Operands& in) {
  const Tensor& table = in.tensors[0];
  const bool is_embedding = in.operation == "embedding";
  const auto indices = in.inputs.tensor(is_embedding ? 1 : 2);
  std::int64_t axis = 0;
  if (!is_embedding) axis = in.inputs.integer(1).value_or(0);
  if (axis < 0) axis += std::ssize(table.dims);
  if (!indices || !indices->bytes() || axis < 0 || axis >= std::ssize(table.dims)) return {};
  const double rows =
      std::max(1.0, static_cast<double>(table.dims[static_cast<std::size_t>(axis)]));
  double row = table.elements() / rows;
  if (in.operation == "gather") row = 1;  // each of its indices names one element
  return {0, indices->bytes().value() + 2 * indices->elements() * row * in.element_size()};
}

/// Reads the rows that the indices name, and writes one row for each bag.
Cost embedding_bag(const Operands& in) {
  if (in.tensors.size() < 3) return {};
  const auto width = static_cast<double>(in.tensors[0].dims.back());
  const double rows = in.tensors[1].elements();
  return {rows * width, in.tensors[1].bytes().value() +
                            (rows + in.tensors[2].elements()) * width * in.element_size()};
}

Cost upsample(const Operands& in) {
  const auto size = in.inputs.integers(1);
  const Shape& dims = in.tensors[0].dims;
  if (!size || dims.size() != size->size() + 2) return {};
  const double results = product({dims.data(), 2}) * product(*size);
  return {results, in.read + results * in.element_size()};
}

Cost embedding_backward(const Operands& in) {
  const auto rows = in.inputs.integer(2);
  if (!rows || *rows < 0) return {};
  const double table = static_cast<double>(*rows) * static_cast<double>(in.tensors[0].dims.back());
  return {in.elements(), in.read + table * in.element_size()};
}

Cost nll_loss_backward(const Operands& in) {
  const auto scores = in.inputs.tensor(1);
  if (!scores || !scores->bytes()) return {};
  return {0, scores->bytes()};
}

Cost pool_backward(const Operands& in) {
  if (in.tensors.size() < 2) return {};
  return {in.tensors[1].elements(), in.read};  // the input is not read, but as much is written
}

Cost pool(const Operands& in) {
  auto stride = in.inputs.integers(2);
  if (!stride) stride = in.inputs.integers(1);
  if (!stride) return {};
  stride->resize(contains(in.operation, "3d") ? 3 : 2, stride->back());
  return {in.elements(), in.read + in.read / std::max(1.0, product(*stride))};
}

struct CostModel {
  std::string_view name;
  Cost (*cost)(const Operands&);
};

// Elementwise operators and reductions that are not here have their category's model.
constexpr auto kCostModels = std::to_array<CostModel>({
    {"fill", fill},
    {"zero", fill},
    {"normal", fill},
    {"uniform", fill},
    {"random", fill},
    {"bernoulli", fill},
    {"arange", fill},
    {"copy", copy},
    {"clone", copy},
    {"flip", copy},
    {"roll", copy},
    {"softmax", softmax},
    {"log_softmax", softmax},
    {"safe_softmax", softmax},
    {"softmax_backward", in_and_out<4>},
    {"log_softmax_backward", in_and_out<4>},
    {"cumsum", in_and_out<1>},
    {"cumprod", in_and_out<1>},
    {"layer_norm", in_and_out<7>},
    {"batch_norm", in_and_out<7>},
    {"group_norm", in_and_out<7>},
    {"instance_norm", in_and_out<7>},
    {"rms_norm", in_and_out<4>},
    {"layer_norm_backward", in_and_out<11>},
    {"batch_norm_backward", in_and_out<11>},
    {"group_norm_backward", in_and_out<11>},
    {"rms_norm_backward", in_and_out<8>},
    {"embedding", lookup},
    {"embedding_bag", embedding_bag},
    {"embedding_bag_forward_only", embedding_bag},
    {"upsample_nearest1d", upsample},
    {"upsample_nearest2d", upsample},
    {"upsample_nearest3d", upsample},
    {"upsample_bilinear2d", upsample},
    {"index_select", lookup},
    {"gather", lookup},
    {"embedding_backward", embedding_backward},
    {"nll_loss_backward", nll_loss_backward},
    {"max_pool2d", pool},
    {"max_pool3d", pool},
    {"avg_pool2d", pool},
    {"avg_pool3d", pool},
    {"max_pool2d_backward", pool_backward},
    {"max_pool3d_backward", pool_backward},
    {"avg_pool2d_backward", pool_backward},
    {"avg_pool3d_backward", pool_backward},
    {"adaptive_avg_pool2d_backward", pool_backward},
});

bool depends_on_values(std::string_view operation) {
  return contains_any(operation, {"index", "scatter", "nll_loss", "upsample", "sort", "topk",
                                  "median", "unique", "nonzero", "bincount"});
}

/// A list's type is not recorded, so `element_size` comes from the kernel's name.
Cost over_lists(std::string_view operation, const Inputs& inputs,
                std::optional<double> element_size) {
  const auto first = inputs.list(0);
  if (!first || !element_size) return {};
  const auto elements = static_cast<double>(first->at(1));
  const auto cost = [&](double flops, double passes) {
    return Cost{flops * elements, passes * elements * *element_size};
  };
  if (operation == "cat") return cost(0, 2);
  // These read the parameter, its gradient and their state, and write all but the gradient.
  if (operation.starts_with("fused_adam")) {
    if (inputs.list(4)) return cost(14, 9);  // with AMSGrad's maximum
    return cost(14, 7);
  }
  if (operation == "fused_sgd" || operation == "fused_adagrad") {
    if (inputs.list(2)) return cost(5, 5);  // with momentum, or Adagrad's sums
    return cost(5, 3);
  }
  if (operation == "foreach_norm") return cost(2, 1);
  if (operation == "foreach_zero") return cost(0, 1);
  if (operation == "foreach_copy") return cost(0, 2);
  if (!operation.starts_with("foreach_")) return {};
  double lists = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.list(i)) ++lists;
  }
  return cost(1, lists + 1);
}

}  // namespace

Cost streaming_cost(const Signature& signature, const Inputs& inputs,
                    std::optional<double> element_size) {
  const std::string_view operation = signature.operation;
  if (inputs.list(0)) return over_lists(operation, inputs, element_size);
  Operands in{operation, inputs, inputs.tensors(), 0};
  for (const Tensor& tensor : in.tensors) {
    const std::optional<double> bytes = tensor.bytes();
    if (!bytes) return {};
    in.read += *bytes;
  }
  if (in.tensors.empty()) return {};
  // Inductor passes a kernel its outputs too, but its arithmetic is not recorded.
  if (operation.starts_with("triton_")) return {std::nullopt, in.read};
  if (const CostModel* model = find_named(kCostModels, operation)) return model->cost(in);
  if (depends_on_values(operation)) return {};
  if (signature.category == Category::kElementwise) return elementwise(in);
  if (signature.category == Category::kReduction) return reduce(in);
  return {};
}

}  // namespace laptime
