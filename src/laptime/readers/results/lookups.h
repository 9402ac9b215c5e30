// Small look-ups that the readers of results share.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "laptime/base/value.h"

namespace laptime {

/// Returns the first value that is not null. Each version of a tool keeps its settings elsewhere.
const Value& first_present(std::initializer_list<std::reference_wrapper<const Value>> values);

/// Tells whether a value is neither a list nor an object.
bool is_json_scalar(const Value& value);

/// Returns the numbers above 0 in a list.
std::vector<double> positive_numbers_in(const Value& list);

/// Maps other spellings of names to the ones that laptime uses.
using NameAliases = std::map<std::string, std::string>;
/// Returns the name that `name` is an alias of, or else `name` itself.
std::string canonical_name(const std::string& name, const NameAliases& aliases);

/// Returns the part of a path after its last "/".
std::string last_path_part(const std::string& path);

}  // namespace laptime
