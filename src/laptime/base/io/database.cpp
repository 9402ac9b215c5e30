#include "laptime/base/io/database.h"

#include <sqlite3.h>

#include "laptime/base/error.h"

namespace laptime {

Database::Database(const std::string& path, std::string name)
    : name_(std::move(name)), handle_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(opened);
  check(status);
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  throw Error(name_ + ": cannot be written: " + sqlite3_errmsg(handle_.get()));
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Inserter::Inserter(Database& database, const std::string& table, int columns)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  std::string sql = "INSERT INTO " + table + " VALUES (?";
  for (int i = 1; i < columns; ++i) sql += ",?";
  sqlite3_stmt* prepared = nullptr;
  database.check(
      sqlite3_prepare_v2(database.handle_.get(), (sql + ")").c_str(), -1, &prepared, nullptr));
  statement_.reset(prepared);
}

void Database::Inserter::bind(int column, std::int64_t value) {
  database_.check(sqlite3_bind_int64(statement_.get(), column, value));
}

void Database::Inserter::bind(int column, double value) {
  database_.check(sqlite3_bind_double(statement_.get(), column, value));
}

void Database::Inserter::bind(int column, std::string_view value) {
  if (value.empty()) return;
  // The text is not copied: it is an argument of `add`, and so lasts until the row is written.
  database_.check(sqlite3_bind_text64(statement_.get(), column, value.data(), value.size(), nullptr,
                                      SQLITE_UTF8));
}

void Database::Inserter::step() {
  database_.check(sqlite3_step(statement_.get()));
  sqlite3_reset(statement_.get());
  sqlite3_clear_bindings(statement_.get());
}

}  // namespace laptime
