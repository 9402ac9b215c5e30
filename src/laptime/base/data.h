// The tables in data/, the files in src/page and the Python hook, which the build embeds so that
// the program is one file.
#pragma once

#include <string_view>
#include <vector>

namespace laptime::data {

std::string_view devices();
std::string_view kernels();
std::string_view operators();
std::string_view page_script();
std::string_view page_style();

struct File {
  std::string_view name;
  std::string_view text;
};

std::vector<File> hook();

}  // namespace laptime::data
