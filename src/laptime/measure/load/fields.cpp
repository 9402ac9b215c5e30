#include "laptime/measure/load/fields.h"

#include <algorithm>

namespace laptime {

void set_member(Object& object, const std::string& key, Value value) {
  std::erase_if(object, [&](const Member& member) { return member.key == key; });
  object.push_back({key, std::move(value)});
}

void set_members(Object& object, const Object& members) {
  for (const auto& [key, value] : members) set_member(object, key, value);
}

void set_if_absent(Object& object, const std::string& key, Value value) {
  if (find(object, key) == nullptr) object.push_back({key, std::move(value)});
}

void erase_members(Object& object, std::initializer_list<std::string_view> keys) {
  std::erase_if(object,
                [&](const Member& member) { return std::ranges::count(keys, member.key) > 0; });
}

void erase_null_members(Object& object) {
  std::erase_if(object, [](const Member& member) { return member.value.is_null(); });
}

}  // namespace laptime
