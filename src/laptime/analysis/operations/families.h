// Families of operators with canonical shapes. Each gives nothing for an operator that is not its
// own, and an Operation without shapes where the inputs were not recorded.
#pragma once

#include "laptime/analysis/operations/operation.h"

namespace laptime {

/// Shapes: (B, M, N, K).
std::optional<Operation> describe_gemm(std::string_view name, const Inputs& inputs);
/// Shapes: the query as (B, H, S, D); then the keys, if they differ.
std::optional<Operation> describe_attention(std::string_view name, const Inputs& inputs);
/// Shapes: the input, then the weight.
std::optional<Operation> describe_convolution(std::string_view name, const Inputs& inputs);

/// For all other operators.
Cost streaming_cost(const Signature& signature, const Inputs& inputs,
                    std::optional<double> element_size);

/// The position of an input that an operator does not have; those after it are absent too.
constexpr std::size_t kNotGiven = 1000;

/// The entry of `table` whose `name` is `name`.
template <typename Table>
const typename Table::value_type* find_named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  return found == table.end() ? nullptr : &*found;
}

/// Adds one more word to a variant.
inline void add_variant(Operation& operation, const std::string& word) {
  operation.variant += (operation.variant.empty() ? "" : ", ") + word;
}

}  // namespace laptime
