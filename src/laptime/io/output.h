// Writing results, so that a failure never leaves half a file.
#pragma once

#include <string>
#include <string_view>

namespace laptime {

/// Writes to a temporary name beside `path`, then renames. "-" is standard output; it, pipes and
/// devices are written directly.
void write_file(const std::string& path, std::string_view content);

/// Whether two paths lead to one file, existing or not.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace laptime
