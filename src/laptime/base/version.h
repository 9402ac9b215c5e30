// The version that the build gives the project.
#pragma once

#include <string_view>

namespace laptime {

std::string_view version();

}  // namespace laptime
