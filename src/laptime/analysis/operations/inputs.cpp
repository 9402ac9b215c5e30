#include "laptime/analysis/operations/inputs.h"

#include "laptime/base/text.h"
#include "laptime/trace/dtype.h"

namespace laptime {
namespace {

std::string layout_of(const Tensor& tensor) {
  std::vector<std::size_t> axes;  // those that are stepped along, outermost first
  for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] > 0) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, std::greater(),
                           [&](std::size_t axis) { return tensor.strides[axis]; });
  if (!axes.empty() && tensor.strides[axes.back()] > 1) return "strided";
  if (std::ranges::is_sorted(axes)) return "contiguous";
  if (tensor.dims.size() > 3 && axes.back() == 1 && std::is_sorted(axes.begin(), axes.end() - 1)) {
    return "channels-last";
  }
  return axes.back() == std::ranges::max(axes) ? "permuted" : "transposed";
}

}  // namespace

double product(std::span<const std::int64_t> dims) {
  double total = 1;
  for (const std::int64_t size : dims) total *= static_cast<double>(size);
  return total;
}

std::string layout_text(const std::vector<Tensor>& tensors) {
  std::vector<std::string> layouts;
  for (const Tensor& tensor : tensors) {
    if (tensor.strides.size() != tensor.dims.size()) return "";
    if (tensor.dims.size() > 1) layouts.push_back(layout_of(tensor));
  }
  return join(layouts, ", ");
}

double Tensor::elements() const {
  return product(dims);
}

std::optional<double> Tensor::bytes() const {
  std::optional<double> total = dtype_size(dtype);
  for (std::size_t axis = 0; total && axis < dims.size(); ++axis) {
    if (strides.empty() || strides[axis] != 0 || dims[axis] == 0) {
      *total *= static_cast<double>(dims[axis]);
    }
  }
  return total;
}

const Argument* Inputs::find(std::size_t position, ArgumentKind kind) const {
  return position < size() && arguments_[position].kind == kind ? &arguments_[position] : nullptr;
}

Shape Inputs::shape(DimsId id) const {
  return {symbols_.dims[id].begin(), symbols_.dims[id].end()};
}

std::optional<Tensor> Inputs::tensor(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kTensor);
  if (argument == nullptr) return std::nullopt;
  return Tensor{shape(argument->dims), shape(argument->strides),
                std::string(symbols_.strings[argument->dtype])};
}

std::vector<Tensor> Inputs::tensors() const {
  std::vector<Tensor> all;
  for (std::size_t position = 0; position < size(); ++position) {
    auto found = tensor(position);
    if (found && !found->dims.empty()) all.push_back(std::move(*found));
  }
  return all;
}

std::optional<Shape> Inputs::list(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kTensorList);
  if (argument == nullptr || argument->dims == DimsId{}) return std::nullopt;
  return shape(argument->dims);
}

std::optional<Shape> Inputs::integers(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kScalar);
  if (argument == nullptr) return std::nullopt;
  std::string_view text = symbols_.strings[argument->value];
  if (consume(text, "[") && text.ends_with(']')) text.remove_suffix(1);
  Shape numbers;
  for (std::string_view word : split(text, ',')) {
    word = trim(word);
    if (word == "True" || word == "False") word = word == "True" ? "1" : "0";
    const auto number = parse_number<std::int64_t>(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<std::int64_t> Inputs::integer(std::size_t position) const {
  const std::optional<Shape> numbers = integers(position);
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

}  // namespace laptime
