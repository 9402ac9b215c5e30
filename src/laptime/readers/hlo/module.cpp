#include "laptime/readers/hlo/module.h"

#include <algorithm>

namespace laptime::hlo {

Array make_array(std::string dtype, Shape dims, const Shape& minor_to_major,
                 std::int64_t memory_space) {
  // Below this, counts of elements are exact as doubles, and strides cannot overflow.
  constexpr double kMaxElements = 0x1p53;
  double elements = 1;
  for (const std::int64_t size : dims) {
    if (size < 0) return {};
    elements *= std::max(1.0, static_cast<double>(size));
  }
  if (elements >= kMaxElements) return {};
  Array array{{std::move(dims), {}, std::move(dtype)}, memory_space == kHostMemorySpace};
  array.stored_bytes = array.bytes();  // no stride will be 0, so none changes this
  if (minor_to_major.size() != array.dims.size()) return array;
  Shape strides(array.dims.size());
  std::int64_t stride = 1;
  for (const std::int64_t axis : minor_to_major) {
    const auto at = static_cast<std::size_t>(axis);
    if (at >= strides.size() || strides[at] != 0) return array;
    strides[at] = stride;
    stride *= std::max<std::int64_t>(array.dims[at], 1);
  }
  array.strides = std::move(strides);
  return array;
}

}  // namespace laptime::hlo
