// Reading YAML strictly, with errors that name the line.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace YAML {
class Node;
}  // namespace YAML

namespace laptime {

[[noreturn]] void refuse(const YAML::Node& node, const std::string& problem);

using MemberVisitor = std::function<void(const std::string& key, const YAML::Node& value)>;

/// Visits each key and value, but null ones, of a mapping that may hold only `keys`, each once.
void for_each_member(const YAML::Node& map, const std::vector<std::string>& keys,
                     const MemberVisitor& visit);

/// The same for a mapping of any keys, which keep their case. Null values are visited too.
void for_each_entry(const YAML::Node& map, const MemberVisitor& visit);

}  // namespace laptime
