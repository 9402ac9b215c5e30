// Bounds the number of names that scopes and stages are made of. A program may put the number of a
// request or a batch in each annotation's name.
#pragma once

#include <optional>
#include <string>

#include "laptime/model/trace/trace.h"

namespace laptime {

constexpr std::size_t kMaxAnnotationNames = 2'000;

/// If the user's annotations have more names than that, this gives one name, such as "request #",
/// to those that differ only in their numbers, starting with the largest such family. If there are
/// still too many, the names with the least time become one. `step_marker` keeps its names.
void limit_annotation_names(Trace& trace, const std::optional<std::string>& step_marker,
                            Warnings& warnings);

}  // namespace laptime
