// Families of operators that have canonical shapes. Each `describe_` function returns nothing for
// an operator of another family, and an Operation without shapes if the inputs were not recorded.
#pragma once

#include "laptime/analysis/operations/operation.h"

namespace laptime {

/// Shapes: (B, M, N, K).
std::optional<Operation> describe_gemm(std::string_view name, const Inputs& inputs);
/// The same, for the GEMMs of servers and their libraries, and for those on quantised weights.
std::optional<Operation> describe_linear(std::string_view name, const Inputs& inputs);
/// Shapes: (B, M, N, K) for each product, over the rows of all experts together.
std::optional<Operation> describe_experts(std::string_view name, const Inputs& inputs);
/// Shapes: the query as (B, H, S, D); then the keys, if they differ.
std::optional<Operation> describe_attention(std::string_view name, const Inputs& inputs);
/// Shapes: the input, then the weight.
std::optional<Operation> describe_convolution(std::string_view name, const Inputs& inputs);

/// Returns the bytes in an element of the result of a GEMM on `dtype`, where they are not recorded.
double gemm_result_size(std::string_view dtype);

/// Returns whether so many rows, shared among `groups`, can be taken to read the weights of every
/// group.
bool reaches_every_group(double rows, double groups);

/// Returns the cost of a server's norm, activation or cast, and nothing for other operators.
std::optional<Cost> server_operator_cost(std::string_view name, const Inputs& inputs);

/// Returns the cost of any other operator. `element_size` is used for lists of tensors, whose type
/// is not recorded.
Cost streaming_cost(const Signature& signature, const Inputs& inputs,
                    std::optional<double> element_size);

/// The position of an input that an operator does not have; those after it are absent too.
constexpr std::size_t kNotGiven = 1000;

/// Returns whether `name` is `pattern`, in which a final '*' stands for any ending.
constexpr bool matches_name(std::string_view pattern, std::string_view name) {
  if (!pattern.ends_with('*')) return name == pattern;
  return name.starts_with(pattern.substr(0, pattern.size() - 1));
}

/// Returns the first entry of `table` whose `name` matches, or null.
template <typename Table>
const typename Table::value_type* find_named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find_if(
      table, [&](const auto& entry) { return matches_name(entry.name, name); });
  return found == table.end() ? nullptr : &*found;
}

/// Adds one more word to a variant.
inline void add_variant(Operation& operation, const std::string& word) {
  if (!operation.variant.empty()) operation.variant += ", ";
  operation.variant += word;
}

}  // namespace laptime
