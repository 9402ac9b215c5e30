// What Kineto's categories and names mean, in every dialect.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/trace/trace.h"

namespace laptime::kineto {

enum class EventKind {
  kFrame,
  kOperator,
  kEarlyOperator,  ///< In 2021, annotations were in this category too.
  kAnnotation,
  kCall,
  kOverhead,
  kKernel,
  kCopy,
  kMemset,
  kMtiaCommand,
  kNotWork,
  kUnknown,
};

EventKind event_kind(std::string_view category);
CallKind call_kind(std::string_view name);
OperatorRole operator_role(std::string_view name);
AnnotationRole annotation_role(std::string_view name);

/// Whether an event in an operators' category is really an annotation.
bool is_annotation(EventKind kind, std::string_view name);
/// Whether a host span of this name is time spent compiling, autotuning or loading modules.
bool is_compilation(std::string_view name);
/// An annotation's name without the parts that change from run to run.
std::string_view stable_name(std::string_view name);

/// From a copy's name, or from its `direction` argument.
Direction copy_direction(std::string_view text);

}  // namespace laptime::kineto
