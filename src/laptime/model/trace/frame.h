// The names of Python frames: "train.py(41): step", "nn.Module: Linear_3", "<built-in ...>".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace laptime {

enum class FrameRole : std::uint8_t { kFramework, kUser, kModule };

FrameRole frame_role(std::string_view name);
/// Returns the class in a module's frame: "Linear" for "nn.Module: Linear_3".
std::string_view module_class(std::string_view name);
/// Returns a frame as "train.py:41 step"; for a built-in function, its name without the object's
/// address.
std::string source_location(std::string_view name);

}  // namespace laptime
