// Reads an SQLite database that anyone may have written, and that may be damaged.
#pragma once

#include <map>
#include <set>

#include "laptime/base/io/database_file.h"
#include "laptime/base/io/seekable.h"

struct sqlite3;
struct sqlite3_stmt;

namespace laptime {

constexpr std::string_view kSqliteMagic{"SQLite format 3\0", 16};

/// One row of a result. Text is valid until the next row.
class ResultRow {
 public:
  explicit ResultRow(sqlite3_stmt* statement) : statement_(statement) {}

  /// Returns nothing for NULL, or for a value that cannot be read as a whole number.
  [[nodiscard]] std::optional<std::int64_t> integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// Reads a database without taking a lock, and without making a journal beside the file.
class DatabaseReader {
 public:
  using Visitor = std::function<void(const ResultRow&)>;

  /// Throws if not even the list of tables can be read.
  explicit DatabaseReader(Source& source);

  /// Returns whether the database has a table or a view of this name.
  [[nodiscard]] bool has(const std::string& table) const { return tables_.contains(table); }
  [[nodiscard]] std::vector<std::string> tables_with_prefix(std::string_view prefix) const;
  /// Returns the names of a table's columns in lower case; none if there is no such table.
  std::set<std::string> columns(const std::string& table);

  /// Calls `visit` with each row of `table`, if the table exists. A column that the table lacks is
  /// NULL, unless its name ends with '!', which makes it required. "a|b" takes whichever of the two
  /// exists. `clauses` is SQL that follows the table, whose alias is `t`; a column with a dot in
  /// its name comes from a table that `clauses` joins.
  void scan(const std::string& table, std::initializer_list<std::string_view> columns,
            const Visitor& visit, const std::string& clauses = "");

  /// Returns a warning for each table that was cut short, or that lacked a required column.
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  [[nodiscard]] bool lost_rows() const { return !warnings_.empty(); }

 private:
  void open();
  void check_length();
  /// Runs `sql`. Returns the error that ended it early, or an empty string.
  std::string query(const std::string& sql, const Visitor& visit);

  Seekable bytes_;
  DatabaseFileSystem file_system_{bytes_};
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, bool> tables_;  // true for a table, false for a view
  std::uint64_t checks_left_ = 0;       // progress checks until the query is stopped as endless
  Warnings warnings_;
};

/// Returns the name of a table or a column, quoted for SQL.
std::string quoted_name(std::string_view name);

}  // namespace laptime
