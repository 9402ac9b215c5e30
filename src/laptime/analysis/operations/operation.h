// Describes a framework's operators in terms that are the same for every vendor.
#pragma once

#include "laptime/analysis/operations/inputs.h"

namespace laptime {

/// One of the kernels that an operator launched. Work on the host has neither name nor category.
struct LaunchedKernel {
  std::string_view name;
  Category category = Category::kOther;
};

/// The kernel's name gives a type where the inputs do not: that of a list of tensors, or the one
/// that a custom operator quantises to.
Operation describe_operator(std::string_view name, const Inputs& inputs, LaunchedKernel kernel);

/// Returns whether a kernel belongs on its operator's line. The casts, sorts and activations inside
/// a library's GEMM or a layer of experts do not: they have no part in its FLOPs.
bool belongs_to_operator(std::string_view name, Category kernel);

/// Turns the description of an attention into that of its backward pass.
Operation as_attention_gradient(Operation forward);

/// Returns whether an attention back end is made of ordinary operators, each with its own backward
/// node.
bool is_composite_attention(std::string_view name);

/// Drops what is particular to a back end: "aten::native_layer_norm" becomes "layer_norm", and
/// "aten::add_" becomes "add".
std::string neutral_name(std::string_view name);

/// Returns "all_gather" for "_allgather_base" or "ncclDevKernel_AllGather_RING_LL", and "" for a
/// name that is no known collective.
std::string collective_name(std::string_view name);

/// Which kernels go on an operator's ledger line.
enum class Ownership : std::uint8_t {
  kOwnKernels,  ///< The kernels that it launches itself.
  kAllBeneath,  ///< Also those of the operators that it calls.
  /// Like kAllBeneath. Inside another such operator, this one's inputs describe the line.
  kDescribesOwner,
};

Ownership ownership(std::string_view name);

}  // namespace laptime
