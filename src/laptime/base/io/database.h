// Writes an SQLite database. Values are always bound, so text never becomes SQL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "laptime/base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace laptime {

class Database {
 public:
  /// Opens the file at `path`, which must exist. The message of each error begins with `name`.
  Database(const std::string& path, std::string name);

  void execute(const std::string& sql);

  /// Adds rows to one table. It must not outlive the database.
  class Inserter {
   public:
    Inserter(Database& database, const std::string& table, int columns);

    /// Adds one row. An empty optional or string is stored as NULL.
    void add(const auto&... values) {
      int column = 0;
      (bind(++column, values), ...);
      step();
    }

   private:
    void bind(int column, std::int64_t value);
    void bind(int column, double value);
    void bind(int column, std::string_view value);
    void bind(int column, Nanos value) { bind(column, value.count()); }
    void bind(int column, std::integral auto value) {
      bind(column, static_cast<std::int64_t>(value));
    }
    template <typename T>
    void bind(int column, const std::optional<T>& value) {
      if (value) bind(column, *value);
    }
    void step();

    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

 private:
  void check(int status) const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace laptime
