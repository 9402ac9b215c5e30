#include "laptime/readers/results/lookups.h"

#include "laptime/base/json.h"

namespace laptime {

const Value& first_present(std::initializer_list<std::reference_wrapper<const Value>> values) {
  static const Value none;
  for (const Value& value : values) {
    if (!value.is_null()) return value;
  }
  return none;
}

bool is_json_scalar(const Value& value) {
  return value.as<Object>() == nullptr && value.as<List>() == nullptr;
}

std::vector<double> positive_numbers_in(const Value& list) {
  std::vector<double> numbers;
  for (const Value& item : items_of(list)) {
    const double number = item.number().value_or(0);
    if (number > 0) numbers.push_back(number);
  }
  return numbers;
}

std::string canonical_name(const std::string& name, const NameAliases& aliases) {
  const auto found = aliases.find(name);
  if (found == aliases.end()) return name;
  return found->second;
}

std::string last_path_part(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace laptime
