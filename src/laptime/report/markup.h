// Escapes text for HTML and SVG.
#pragma once

#include <string>
#include <string_view>

namespace laptime {

/// Returns `raw` as printable text that can neither open an element nor close an attribute.
std::string escape_markup(std::string_view raw);

}  // namespace laptime
