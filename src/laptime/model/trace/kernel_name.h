// Kernel names, which run to thousands of characters, cut down for people and for patterns.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace laptime {

/// Returns `name` demangled, and without the ".kd" that AMD's code objects add.
std::string demangled(std::string_view name);

/// Returns the qualified function alone: no return type, template arguments or parameters.
std::string function_name(std::string_view name);

/// Returns the few words that tell this kernel from others:
/// "vectorized_elementwise_kernel<GeluFunctor>".
std::string short_kernel_name(std::string_view name);

/// Returns whether a kernel only prepares for another, or sums its parts: a memset, or a helper of
/// a split-K GEMM.
bool is_helper_kernel(std::string_view name);

/// Returns the type that a kernel computes in, such as "bf16" or "tf32"; empty if its name does not
/// tell.
std::string_view dtype_in_name(std::string_view name);

/// Returns the bytes in one of the elements that a kernel moves, if its name tells.
std::optional<double> element_size_in_name(std::string_view name);

}  // namespace laptime
