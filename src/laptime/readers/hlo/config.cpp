#include "laptime/readers/hlo/config.h"

#include "laptime/base/text.h"

namespace laptime::hlo {

std::string_view after_key(std::string_view config, const std::string& key) {
  const std::string quoted = '"' + key + '"';
  const std::size_t at = config.find(quoted);
  if (at == std::string_view::npos) return {};
  config = trim_front(config.substr(at + quoted.size()));
  if (!consume(config, ":")) return {};
  return trim_front(config);
}

Shape list_at(std::string_view config, const std::string& key) {
  std::string_view list = after_key(config, key);
  Shape numbers;
  if (!consume(list, "[")) return numbers;
  for (const std::string_view item : split(list.substr(0, list.find(']')), ',')) {
    std::string digits(trim(item));
    std::erase(digits, '"');
    if (!digits.empty()) numbers.push_back(parse_number<std::int64_t>(digits).value_or(-1));
  }
  return numbers;
}

}  // namespace laptime::hlo
