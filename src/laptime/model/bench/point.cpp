#include "laptime/model/bench/point.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"

namespace laptime::bench {

const Value& Point::at(std::string_view axis) const {
  const Value* found = find(values, axis);
  if (found == nullptr) throw Error(fmt::format("there is no axis '{}'", axis));
  return *found;
}

std::int64_t Point::size(std::string_view axis) const {
  return std::llround(number(axis));
}

double Point::number(std::string_view axis) const {
  if (const auto value = at(axis).number()) return *value;
  throw Error(fmt::format("the axis '{}' is no number", axis));
}

std::string Point::word(std::string_view axis) const {
  return text_of(at(axis));
}

DType Point::dtype() const {
  return from_name<DType>(word("dtype")).value();
}

std::string Point::text() const {
  std::vector<std::string> parts;
  for (const auto& [axis, value] : values) parts.push_back(axis + "=" + text_of(value));
  return join(parts, " ");
}

Point parse_point(std::string_view text) {
  Point point;
  for (const std::string_view part : split(text, ' ')) {
    if (part.empty()) continue;
    const std::size_t sign = part.find('=');
    if (sign == std::string_view::npos) throw Error(fmt::format("'{}' is not a shape", text));
    point.values.push_back(
        {std::string(part.substr(0, sign)), parse_axis_value(part.substr(sign + 1))});
  }
  return point;
}

Value parse_axis_value(std::string_view word) {
  const std::optional<double> number = parse_number<double>(word);
  if (number && std::isfinite(*number)) return integer_if_whole(number);
  return word;
}

}  // namespace laptime::bench
