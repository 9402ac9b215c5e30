// Tells laptime's own output from other files, by how it begins. A mistake one way only refuses to
// rewrite a report, but the other way it costs a user's file. So the patterns here are narrow.
#pragma once

#include <string_view>

namespace laptime {

/// Recognises a report in JSON or HTML, or a figure in SVG. Each carries a mark.
bool is_own_document(std::string_view text);

/// Recognises a report in text, Markdown or CSV. These formats carry no mark, so they are told by
/// their headline or their first columns.
bool is_own_text(std::string_view text);

/// These recognise JSON or CSV that holds a measurement itself, and cannot be made again from other
/// files.
bool is_own_bench_result(std::string_view text);
bool is_own_load_result(std::string_view text);

}  // namespace laptime
