#include "laptime/model/trace/frame.h"

#include "laptime/base/text.h"

namespace laptime {
namespace {

constexpr std::string_view kModulePrefix = "nn.Module: ";
constexpr std::string_view kAfterLine = "): ";

}  // namespace

FrameRole frame_role(std::string_view name) {
  if (name.starts_with(kModulePrefix)) return FrameRole::kModule;
  if (!contains(name, kAfterLine) || name.starts_with("<frozen")) return FrameRole::kFramework;
  for (const auto* folder :
       {"torch/", "torch\\", "triton/", "jax/", "contextlib.py", "threading.py", "functools.py"}) {
    if (name.starts_with(folder)) return FrameRole::kFramework;
  }
  if (contains_any(name, {"-packages/torch/", "_laptime_capture/"})) return FrameRole::kFramework;
  return FrameRole::kUser;
}

std::string_view module_class(std::string_view name) {
  consume(name, kModulePrefix);
  const std::string_view stem = strip_digits(name);
  if (!stem.ends_with('_')) return name;
  return stem.substr(0, stem.size() - 1);
}

std::string source_location(std::string_view name) {
  const std::size_t close = name.rfind(kAfterLine);
  const std::size_t open = name.substr(0, close).rfind('(');
  if (close == std::string_view::npos || open == std::string_view::npos) {
    const std::size_t address = name.find(" at 0x");
    if (address == std::string_view::npos) return std::string(name);
    return std::string(name.substr(0, address)) + ">";
  }
  std::string text(name);
  text.replace(close, kAfterLine.size(), " ");
  text[open] = ':';
  return text;
}

}  // namespace laptime
