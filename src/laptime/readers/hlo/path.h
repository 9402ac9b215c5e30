// Reads an op's phase and scope from the path (name stack) that JAX gives it, such as
// "jit(step)/transpose(jvp(mlp))/dot_general".
#pragma once

#include <string_view>

#include "laptime/model/trace/signature.h"

namespace laptime::hlo {

struct Path {
  Phase phase = Phase::kUnknown;  ///< Unknown outside any gradient.
  Scope scope;                    ///< The program's own names, without JAX's.
};

Path read_path(std::string_view text);

}  // namespace laptime::hlo
