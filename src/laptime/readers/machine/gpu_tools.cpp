#include "laptime/readers/machine/gpu_tools.h"

#include "laptime/base/text.h"

namespace laptime {

std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  consume(text, "(");
  return parse_number<double>(text.substr(0, text.find_first_not_of("0123456789.")));
}

}  // namespace laptime
