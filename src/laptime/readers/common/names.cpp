#include "laptime/readers/common/names.h"

#include <array>

#include "laptime/base/text.h"
#include "laptime/model/trace/properties.h"

namespace laptime {

CallKind call_kind(std::string_view name) {
  if (contains(name, "GraphLaunch")) return CallKind::kGraphLaunch;
  if (contains_any(name, {"LaunchKernel", "LaunchCooperativeKernel", "KernelLaunch"})) {
    return CallKind::kLaunch;
  }
  if (contains_any(name, {"Synchronize", "synchronize", "QueueFinish"}) || name == "urEventWait") {
    return CallKind::kSync;
  }
  if (name == kStagingCall) return CallKind::kStaging;
  if (contains_any(name, {"Memcpy", "memcpy", "MemoryCopy"})) {
    const bool queued = contains_any(name, {"Async", "Enqueue", "Append"});
    return queued ? CallKind::kCopy : CallKind::kBlockingCopy;
  }
  if (contains_any(name, {"Malloc", "Free", "HostAlloc", "MemAlloc", "MemCreate", "MemRelease",
                          "MemMap", "MemUnmap", "MemSetAccess", "HostRegister"})) {
    return CallKind::kAllocate;
  }
  if (contains_any(name, {"ModuleLoad", "LibraryLoad", "ModuleCreate", "GraphInstantiate"})) {
    return CallKind::kCompile;
  }
  if (contains(name, "BeginCapture")) return CallKind::kBeginCapture;
  if (contains(name, "EndCapture")) return CallKind::kEndCapture;
  return CallKind::kOther;
}

OperatorRole operator_role(std::string_view name) {
  if (name.starts_with("aten::")) return OperatorRole::kPlain;
  const bool is_node = name.starts_with("autograd::engine::evaluate_function") ||
                       name.starts_with("torch::autograd::") ||
                       (strip_digits(name).ends_with("Backward") && !contains(name, "::"));
  return is_node ? OperatorRole::kBackwardNode : OperatorRole::kPlain;
}

AnnotationRole annotation_role(std::string_view name) {
  if (name.starts_with("ProfilerStep#")) return AnnotationRole::kStep;
  if (name.starts_with("Optimizer.")) return AnnotationRole::kOptimiser;
  for (const std::string_view backend : {"nccl:", "gloo:", "xccl:", "mpi:", "ucc:", "hccl:"}) {
    if (name.starts_with(backend)) return AnnotationRole::kCollective;
  }
  return AnnotationRole::kUser;
}

bool is_compilation(std::string_view name) {
  return name.ends_with("(dynamo_timed)") ||
         contains_any(name, {"Function Loading", "Module Loading", "JIT"});
}

std::string_view stable_name(std::string_view name) {
  if (name.starts_with("## Call CompiledFxGraph")) return "CompiledFxGraph";
  return name;
}

Direction copy_direction(std::string_view text) {
  if (contains_any(text, {"HtoD", "HtoA", "H2D", "M2D", "HOST_TO_DEVICE", "HostToDevice"})) {
    return Direction::kToDevice;
  }
  if (contains_any(text, {"DtoH", "AtoH", "D2H", "D2M", "DEVICE_TO_HOST", "DeviceToHost"})) {
    return Direction::kToHost;
  }
  if (contains_any(text, {"DtoD", "D2D", "DEVICE_TO_DEVICE", "DeviceToDevice"})) {
    return Direction::kOnDevice;
  }
  if (contains_any(text, {"PtoP", "P2P"})) return Direction::kToPeer;
  return Direction::kUnknown;
}

std::string copy_name(Direction direction, bool pageable) {
  constexpr std::array kDirections{"", " HtoD", " DtoH", " DtoD", " PtoP"};
  std::string name = std::string("Memcpy") + kDirections.at(index_of(direction));
  if (pageable) name += " (Pageable)";
  return name;
}

}  // namespace laptime
