// What a piece of work did, and the least that it could cost, in terms that every vendor shares.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laptime/model/trace/category.h"

namespace laptime {

enum class Phase : std::uint8_t { kUnknown, kForward, kBackward, kRecompute, kOptimiser };

template <>
inline constexpr std::array kNames<Phase>{"", "forward", "backward", "recompute", "optimiser"};

using Shape = std::vector<std::int64_t>;
using Shapes = std::vector<Shape>;
using Scope = std::vector<std::string>;  ///< Annotations, outermost first.

/// In a diff, stands for a dimension that varies from step to step.
constexpr std::int64_t kFreeDimension = -1;

/// The type of a copy's one dimension.
constexpr const char* kBytesDtype = "bytes";

/// What was done, in vendor-neutral terms. A member that is empty is unknown, or does not apply.
struct Signature {
  Category category = Category::kOther;
  std::string operation;
  Shapes shapes;
  std::string dtype;
  std::string variant;  ///< What else sets the cost: "causal", "stride 2x2", "pageable".

  auto operator<=>(const Signature&) const = default;
};

/// A batch of products of an (m, k) matrix by a (k, n) one.
struct GemmSizes {
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

inline std::optional<GemmSizes> gemm_sizes(const Signature& signature) {
  const Shapes& shapes = signature.shapes;
  if (signature.category != Category::kGemm || shapes.size() != 1 || shapes[0].size() != 4) {
    return std::nullopt;
  }
  return GemmSizes{shapes[0][0], shapes[0][1], shapes[0][2], shapes[0][3]};
}

/// Returns whether a memory copy goes between the host and a device, in either direction.
inline bool is_host_transfer(const std::string& copy_operation) {
  return copy_operation == "memcpy_h2d" || copy_operation == "memcpy_d2h";
}

/// The least work of one call, by a model of the operation. What is not modelled is absent.
struct Cost {
  std::optional<double> flops;
  std::optional<double> bytes;

  bool operator==(const Cost&) const = default;
};

/// The operation of work that a compiler ran to choose among kernels.
constexpr const char* kAutotuning = "autotuning";

/// What the cost of attention over a paged cache rests on, beside the lengths of its sequences.
struct PagedAttention {
  double tokens = 0;  ///< Of the queries, with any padding.
  double heads = 0;
  double key_heads = 0;  ///< 0 if unknown.
  double width = 0;
};

/// A signature with its cost and layout. If its category is kOther, the operator's kernels decide
/// the category.
struct Operation : Signature {
  Cost cost;
  std::string layout;
  std::optional<PagedAttention> paged;
};

}  // namespace laptime
