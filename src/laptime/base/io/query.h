// Reading an SQLite database that anyone may have written, and that may be damaged.
#pragma once

#include <map>
#include <set>

#include "laptime/base/io/seekable.h"

struct sqlite3;
struct sqlite3_stmt;

namespace laptime {

constexpr std::string_view kSqliteMagic{"SQLite format 3\0", 16};

/// One row of a result. Text is valid until the next row.
class ResultRow {
 public:
  explicit ResultRow(sqlite3_stmt* statement) : statement_(statement) {}

  /// Nothing for NULL, or for what is no whole number.
  [[nodiscard]] std::optional<std::int64_t> integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// It takes no lock, and makes no journal beside the file.
class DatabaseReader {
 public:
  using Visitor = std::function<void(const ResultRow&)>;

  /// Throws if not even its list of tables can be read.
  explicit DatabaseReader(Source& source);

  /// Views too.
  [[nodiscard]] bool has(const std::string& table) const { return tables_.contains(table); }
  [[nodiscard]] std::vector<std::string> tables_beginning(std::string_view prefix) const;
  /// In lower case. Empty if there is no such table.
  std::set<std::string> columns(const std::string& table);

  /// Visits each row of `table`, if there is one. A column is NULL if the table lacks it, but one
  /// whose name ends with '!' is needed, and "a|b" takes whichever there is. `more` follows the
  /// table, whose alias is `t`; a column with a dot in its name is of what that joins.
  void scan(const std::string& table, std::initializer_list<std::string_view> columns,
            const Visitor& visit, const std::string& more = "");

  /// Tables that were cut short, or that lacked a needed column.
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  [[nodiscard]] bool lost_rows() const { return !warnings_.empty(); }

 private:
  void open();
  void check_length();
  /// Gives the error that ended it early, if one did.
  std::string query(const std::string& sql, const Visitor& visit);

  Seekable bytes_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, bool> tables_;  // true for a table, false for a view
  std::uint64_t effort_left_ = 0;
  Warnings warnings_;
};

/// A table's name as SQL.
std::string quoted_name(std::string_view name);

}  // namespace laptime
