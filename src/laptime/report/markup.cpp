#include "laptime/report/markup.h"

#include <fmt/format.h>

#include "laptime/base/text.h"

namespace laptime {

std::string escape_markup(std::string_view raw) {
  std::string text;
  for (const char c : printable(raw)) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      text += fmt::format("&#{};", static_cast<int>(c));
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace laptime
