#include "laptime/model/trace/tensor.h"

#include <algorithm>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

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
  if (axes.back() == std::ranges::max(axes)) return "permuted";  // the innermost axis stayed
  return "transposed";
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
  const std::optional<double> element_size = dtype_size(dtype);
  if (!element_size) return std::nullopt;
  double total = *element_size;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const bool is_broadcast = !strides.empty() && strides[axis] == 0 && dims[axis] != 0;
    if (!is_broadcast) total *= static_cast<double>(dims[axis]);
  }
  return total;
}

}  // namespace laptime
