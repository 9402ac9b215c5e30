// Tells laptime's own output from other files, by how it begins.
#pragma once

#include <string_view>

namespace laptime {

/// JSON, a page or a figure.
bool is_own_document(std::string_view text);

/// Text, Markdown or CSV. These formats have no place for a mark, so they are told by their
/// headline or their first columns.
bool is_own_text(std::string_view text);

/// JSON or CSV that holds the measurement itself, and cannot be made again from other files.
bool is_own_bench_result(std::string_view text);
bool is_own_load_result(std::string_view text);

}  // namespace laptime
