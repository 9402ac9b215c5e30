#include "laptime/readers/nsight/tables.h"

#include <algorithm>

#include "laptime/base/text.h"

namespace laptime::nsight {

std::vector<std::string> VersionedTables::versions_of(const std::string& table) const {
  const std::string prefix = table + "_V";
  std::vector<std::string> versions = database_.tables_with_prefix(prefix);
  std::erase_if(versions, [&](const std::string& name) {
    return !parse_number<unsigned>(std::string_view(name).substr(prefix.size()));
  });
  std::ranges::sort(versions, [](auto& a, auto& b) { return natural_less(b, a); });
  if (database_.has(table)) versions.push_back(table);
  return versions;
}

void VersionedTables::scan(const std::string& table,
                           std::initializer_list<std::string_view> columns,
                           const DatabaseReader::Visitor& visit) {
  bool has_rows = false;
  for (const std::string& version : versions_of(table)) {
    database_.scan(version, columns, [&](const ResultRow& row) {
      has_rows = true;
      visit(row);
    });
    if (has_rows) return;
  }
}

}  // namespace laptime::nsight
