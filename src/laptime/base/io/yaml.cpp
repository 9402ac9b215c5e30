#include "laptime/base/io/yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {

void throw_at_line(const YAML::Node& node, const std::string& problem) {
  throw Error(fmt::format("line {}: {}", std::max(node.Mark().line, 0) + 1, problem));
}

void for_each_member(const YAML::Node& map, const std::vector<std::string>& keys,
                     const MemberVisitor& visit) {
  const std::string allowed = list_in_words(keys, keys.size());
  if (!map.IsMap()) throw_at_line(map, "expected a mapping with " + allowed);
  std::set<std::string> seen;
  for (const auto& member : map) {
    const std::string key = lower_case(trim(member.first.Scalar()));
    if (std::ranges::count(keys, key) == 0) {
      throw_at_line(member.first,
                    fmt::format("'{}' is not one of {}", member.first.Scalar(), allowed));
    }
    if (!seen.insert(key).second) throw_at_line(member.first, "'" + key + "' is given twice");
    if (!member.second.IsNull()) visit(key, member.second);
  }
}

void for_each_entry(const YAML::Node& map, const MemberVisitor& visit) {
  if (!map.IsMap()) throw_at_line(map, "expected a mapping, as in 'name: value'");
  std::set<std::string> seen;
  for (const auto& member : map) {
    const std::string key(trim(member.first.Scalar()));
    if (!seen.insert(key).second) throw_at_line(member.first, "'" + key + "' is given twice");
    visit(key, member.second);
  }
}

}  // namespace laptime
