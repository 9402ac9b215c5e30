#include "laptime/readers/hlo/module.h"

#include "laptime/base/text.h"

namespace laptime::hlo {

std::string neutral_type(std::string_view name) {
  using Alias = std::pair<std::string_view, const char*>;
  constexpr auto kPrefixes = std::to_array<Alias>({{"pred", "bool"},
                                                   {"f8e4m3", "fp8_e4m3"},
                                                   {"f8e5m2", "fp8_e5m2"},
                                                   {"f8e8m0", "fp8_e8m0"},
                                                   {"f4e2m1", "fp4"}});
  for (const auto& [prefix, neutral] : kPrefixes) {
    if (name.starts_with(prefix)) return neutral;
  }
  constexpr auto kFamilies =
      std::to_array<Alias>({{"f", "fp"}, {"s", "int"}, {"u", "uint"}, {"c", "complex"}});
  const auto* family = std::ranges::find(kFamilies, strip_digits(name), &Alias::first);
  if (family == kFamilies.end()) return std::string(name);
  return family->second + std::string(name.substr(1));
}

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
