// The tables in data/, which the build embeds so that the program is one file.
#pragma once

#include <string_view>

namespace laptime::data {

std::string_view devices();
std::string_view kernels();
std::string_view operators();

}  // namespace laptime::data
