// Reads the tables of an Nsight Systems export by their plain names. A table whose columns have
// changed may have a version after its name, as in "NVTX_EVENTS_V2".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laptime/base/io/query.h"

namespace laptime::nsight {

class VersionedTables {
 public:
  explicit VersionedTables(DatabaseReader& database) : database_(database) {}

  /// Returns whether the database has any version of `table`.
  [[nodiscard]] bool has(const std::string& table) const { return !versions_of(table).empty(); }

  /// Works like `DatabaseReader::scan`, on the newest version of `table` that has any rows.
  void scan(const std::string& table, std::initializer_list<std::string_view> columns,
            const DatabaseReader::Visitor& visit);

 private:
  /// Returns the full names of a table's versions, with the newest first.
  [[nodiscard]] std::vector<std::string> versions_of(const std::string& table) const;

  DatabaseReader& database_;
};

}  // namespace laptime::nsight
