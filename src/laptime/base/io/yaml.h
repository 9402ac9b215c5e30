// Reads YAML strictly, with errors that name the line.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace YAML {
class Node;
}  // namespace YAML

namespace laptime {

/// Throws an Error that gives the line of `node`, and then `problem`.
[[noreturn]] void throw_at_line(const YAML::Node& node, const std::string& problem);

using MemberVisitor = std::function<void(const std::string& key, const YAML::Node& value)>;

/// Calls `visit` with each key, in lower case, whose value is not null. Throws if the mapping
/// repeats a key, or has one that is not among `keys`.
void for_each_member(const YAML::Node& map, const std::vector<std::string>& keys,
                     const MemberVisitor& visit);

/// Calls `visit` with each entry of a mapping that may have any keys. Keys keep their case, and
/// null values are visited too. Throws if a key is repeated.
void for_each_entry(const YAML::Node& map, const MemberVisitor& visit);

}  // namespace laptime
