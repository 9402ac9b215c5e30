// What the names of runtimes' calls, and of PyTorch's spans, mean in every profiler.
#pragma once

#include <string_view>

#include "laptime/model/trace/trace.h"

namespace laptime {

CallKind call_kind(std::string_view name);
OperatorRole operator_role(std::string_view name);
AnnotationRole annotation_role(std::string_view name);

/// Whether a host span of this name is time spent compiling, autotuning or loading modules.
bool is_compilation(std::string_view name);
/// An annotation's name without the parts that change from run to run.
std::string_view stable_name(std::string_view name);

/// From a copy's name, or from its `direction` argument.
Direction copy_direction(std::string_view text);

/// "Memcpy HtoD", as PyTorch names a copy.
std::string copy_name(Direction direction, bool pageable);

}  // namespace laptime
