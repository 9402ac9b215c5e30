// Describes matrix products, convolutions and attention, with the shapes that PyTorch's have.
#pragma once

#include "laptime/readers/hlo/module.h"

namespace laptime::hlo {

/// Describes such an op, or a library call that does one, but leaves its bytes unknown. Returns
/// nothing for any other op.
std::optional<Operation> describe_matrix(const Computation& computation, const Op& op);

}  // namespace laptime::hlo
