// Classifies Kineto's events by their categories and names, for every version and kind of device.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/readers/common/names.h"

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

/// Returns the true kind of an event in the kernels' category. ROCm's older tracer lists every
/// command of a queue as a kernel, and names it after its kind.
EventKind kind_of_kernel(std::string_view name);

/// Returns whether a span of an unknown category is one that only Ascend's profiler writes.
bool is_from_ascend(std::string_view name);

/// Returns whether an event in the operators' category is really an annotation.
bool is_annotation(EventKind kind, std::string_view name);

}  // namespace laptime::kineto
