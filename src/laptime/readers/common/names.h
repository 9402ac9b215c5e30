// Classifies runtime calls, PyTorch's spans and copies by their names, which are the same in every
// profiler.
#pragma once

#include <string_view>

#include "laptime/model/trace/trace.h"

namespace laptime {

CallKind call_kind(std::string_view name);
OperatorRole operator_role(std::string_view name);
AnnotationRole annotation_role(std::string_view name);

/// Returns whether a host span of this name is time spent compiling, autotuning or loading modules.
bool is_compilation(std::string_view name);
/// Returns an annotation's name without the parts that change from run to run.
std::string_view stable_name(std::string_view name);

/// Returns the direction that a copy's name, or its `direction` argument, states.
Direction copy_direction(std::string_view text);

/// Returns the name that PyTorch gives to such a copy, as in "Memcpy HtoD".
std::string copy_name(Direction direction, bool pageable);

}  // namespace laptime
