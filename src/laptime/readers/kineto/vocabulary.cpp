#include "laptime/readers/kineto/vocabulary.h"

#include <algorithm>
#include <array>
#include <utility>

#include "laptime/base/text.h"

namespace laptime::kineto {
namespace {

// The list is searched in order, so the commonest categories come first.
constexpr auto kCategories = std::to_array<std::pair<std::string_view, EventKind>>({
    {"python_function", EventKind::kFrame},
    {"cpu_op", EventKind::kOperator},
    {"cuda_runtime", EventKind::kCall},
    {"kernel", EventKind::kKernel},
    {"cuda_driver", EventKind::kCall},
    {"user_annotation", EventKind::kAnnotation},
    {"gpu_memcpy", EventKind::kCopy},
    {"gpu_memset", EventKind::kMemset},
    {"overhead", EventKind::kOverhead},
    {"Operator", EventKind::kEarlyOperator},
    {"Runtime", EventKind::kCall},
    {"Kernel", EventKind::kKernel},
    {"Memcpy", EventKind::kCopy},
    {"Memset", EventKind::kMemset},
    {"mtia_runtime", EventKind::kCall},
    {"mtia_ccp_events", EventKind::kMtiaCommand},
    {"xpu_runtime", EventKind::kCall},
    {"xpu_driver", EventKind::kCall},
    {"privateuse1_runtime", EventKind::kCall},
    {"privateuse1_driver", EventKind::kCall},
    {"gpu_user_annotation", EventKind::kNotWork},
    {"cuda_sync", EventKind::kNotWork},
    {"cuda_event", EventKind::kNotWork},
    {"cuda_profiler_range", EventKind::kNotWork},
    {"external_correlation", EventKind::kNotWork},
    {"collective_comm", EventKind::kNotWork},
    {"hardware_counters", EventKind::kNotWork},
    {"mtia_insight", EventKind::kNotWork},
    {"mtia_counters", EventKind::kNotWork},
    {"xpu_sync", EventKind::kNotWork},
    {"xpu_scope_profiler", EventKind::kNotWork},
    {"Trace", EventKind::kNotWork},
});

// A marker or a wait is not work: it lasts from when it was queued until the work before it is
// done.
constexpr auto kRocmCommands = std::to_array<std::pair<std::string_view, EventKind>>({
    {"Marker", EventKind::kNotWork},
    {"InternalMarker", EventKind::kNotWork},
    {"Barrier", EventKind::kNotWork},
    {"StreamWait", EventKind::kNotWork},
    {"StreamWrite", EventKind::kNotWork},
    {"FillBuffer", EventKind::kMemset},
    {"CopyHostToDevice", EventKind::kCopy},
    {"CopyDeviceToHost", EventKind::kCopy},
    {"CopyDeviceToDevice", EventKind::kCopy},
    {"CopyHostToDevice2D", EventKind::kCopy},
    {"CopyDeviceToHost2D", EventKind::kCopy},
    {"CopyDeviceToDevice2D", EventKind::kCopy},
    {"CopyoHostToDevice", EventKind::kCopy},  // as ROCm 4 spelt it
    {"CopyoHostToDevice2D", EventKind::kCopy},
});

}  // namespace

EventKind event_kind(std::string_view category) {
  for (const auto& [name, kind] : kCategories) {
    if (name == category) return kind;
  }
  return EventKind::kUnknown;
}

EventKind kind_of_kernel(std::string_view name) {
  for (const auto& [command, kind] : kRocmCommands) {
    if (name == command) return kind;
  }
  return EventKind::kKernel;
}

bool is_from_ascend(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"aclnn", "AscendCL@", "Node@", "Runtime@", "Enqueue@", "Dequeue@", "hcom_"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_annotation(EventKind kind, std::string_view name) {
  if (contains(name, "::")) return false;
  if (annotation_role(name) != AnnotationRole::kUser || name.starts_with("enumerate(DataLoader)") ||
      name.starts_with("## ")) {
    return true;
  }
  return kind == EventKind::kEarlyOperator && operator_role(name) == OperatorRole::kPlain &&
         !name.starts_with("detach");
}

}  // namespace laptime::kineto
