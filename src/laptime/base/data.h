// The tables in data/ and the files in src/page, which the build embeds so that the program is one
// file.
#pragma once

#include <string_view>

namespace laptime::data {

std::string_view devices();
std::string_view kernels();
std::string_view operators();
std::string_view page_script();
std::string_view page_style();

}  // namespace laptime::data
