// Edits the fields of a request's body, which is a JSON object.
#pragma once

#include <initializer_list>
#include <string_view>

#include "laptime/base/value.h"

namespace laptime {

/// Adds a member at the end, and removes any other of that name.
void set_member(Object& object, const std::string& key, Value value);
void set_members(Object& object, const Object& members);
void set_if_absent(Object& object, const std::string& key, Value value);
void erase_members(Object& object, std::initializer_list<std::string_view> keys);
/// A user removes a default field by giving it as null.
void erase_null_members(Object& object);

}  // namespace laptime
