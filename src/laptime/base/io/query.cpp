#include "laptime/base/io/query.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>
#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// No real name or text is so long, and a damaged length must not exhaust memory.
constexpr int kMaxValueSize = 64 << 20;
constexpr int kStepsPerCheck = 1024;
/// A view can be written to run for ever. Real ones take a few steps for each byte of the file.
constexpr std::uint64_t kMaxStepsPerByte = 128;
/// A query has some fixed work, however small the file is.
constexpr std::uint64_t kMinChecks = 16;

// Offsets in the header of an SQLite file.
constexpr std::size_t kPageSizeOffset = 16;
constexpr std::size_t kPageCountOffset = 28;

/// SQLite calls this every `kStepsPerCheck` steps, and stops the query if it returns 1.
int count_down_checks(void* checks_left) {
  std::uint64_t& left = *static_cast<std::uint64_t*>(checks_left);
  --left;
  return left == 0 ? 1 : 0;
}

/// Returns the SQL that selects `column`, in the notation of `scan`; nothing if the table lacks it.
std::optional<std::string> column_sql(std::string_view column,
                                      const std::set<std::string>& present) {
  if (contains(column, ".")) return std::string(column);
  for (const std::string_view name : split(column, '|')) {
    if (present.contains(lower_case(name))) return "t." + quoted_name(name);
  }
  return std::nullopt;
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char c : bytes) number = number << 8U | static_cast<unsigned char>(c);
  return number;
}

}  // namespace

std::string quoted_name(std::string_view name) {
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + "`";
}

std::optional<std::int64_t> ResultRow::integer(int column) const {
  sqlite3_value* value = sqlite3_column_value(statement_, column);
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER: return sqlite3_value_int64(value);
    case SQLITE_TEXT: return parse_number<std::int64_t>(text(column));
    case SQLITE_FLOAT: {
      const double real = sqlite3_value_double(value);
      if (std::abs(real) <= 0x1p53) return std::llround(real);  // larger ones have lost digits
      return std::nullopt;
    }
    default: return std::nullopt;
  }
}

std::string_view ResultRow::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return bytes == nullptr ? "" : bytes;
}

DatabaseReader::DatabaseReader(Source& source)
    : bytes_(source), handle_(nullptr, sqlite3_close_v2) {
  warnings_ = source.warnings();
  check_length();
  open();
  std::string error = query(
      "SELECT name, type = 'table' FROM sqlite_master WHERE type = 'view' OR rootpage > 0 AND "
      "type = 'table'",
      [&](const ResultRow& row) { tables_.emplace(row.text(0), row.integer(1) == 1); });
  if (!tables_.empty()) return;
  if (!warnings_.empty()) error = warnings_[0].message;
  if (error.empty()) throw Error("is an SQLite database with no tables");
  throw Error("is an SQLite database whose list of tables cannot be read: " + error);
}

void DatabaseReader::check_length() {
  std::uint64_t page_size = big_endian(bytes_.read(kPageSizeOffset, 2));
  if (page_size == 1) page_size = 65536;  // which does not fit in two bytes
  const std::uint64_t whole = page_size * big_endian(bytes_.read(kPageCountOffset, 4));
  if (bytes_.size() < whole && warnings_.empty()) {
    warnings_.push_back({"truncated", fmt::format("the database is cut short, at {} of {} bytes",
                                                  bytes_.size(), whole)});
  }
  std::error_code absent;
  if (!bytes_.file().empty() && std::filesystem::file_size(bytes_.file() + "-wal", absent) > 0 &&
      !absent) {
    warnings_.push_back(
        {"truncated", "the rows in its -wal file were not read; its writer has not finished"});
  }
}

void DatabaseReader::open() {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2("/trace", &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                                     file_system_.name());
  handle_.reset(opened);
  if (status != SQLITE_OK) throw Error(std::string("cannot be opened: ") + sqlite3_errstr(status));
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kMaxValueSize);
  // A writable schema only makes SQLite go on where the file is cut or the schema is damaged.
  sqlite3_exec(opened, "PRAGMA writable_schema=ON; PRAGMA trusted_schema=OFF", nullptr, nullptr,
               nullptr);
  sqlite3_exec(opened, "PRAGMA cell_size_check=ON", nullptr, nullptr, nullptr);
  sqlite3_progress_handler(opened, kStepsPerCheck, count_down_checks, &checks_left_);
}

std::string DatabaseReader::query(const std::string& sql, const Visitor& visit) {
  checks_left_ = bytes_.size() * kMaxStepsPerByte / kStepsPerCheck + kMinChecks;
  sqlite3_stmt* prepared = nullptr;
  int status = sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  if (status == SQLITE_OK) {
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(ResultRow(prepared));
  }
  if (status == SQLITE_INTERRUPT) return "it does not end";
  if (status == SQLITE_DONE) return "";
  return sqlite3_errmsg(handle_.get());
}

std::vector<std::string> DatabaseReader::tables_with_prefix(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const auto& [name, is_table] : tables_) {
    if (is_table && name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

std::set<std::string> DatabaseReader::columns(const std::string& table) {
  std::set<std::string> names;
  if (!has(table)) return names;
  query("PRAGMA table_info(" + quoted_name(table) + ")",
        [&](const ResultRow& row) { names.insert(lower_case(row.text(1))); });
  return names;
}

void DatabaseReader::scan(const std::string& table, std::initializer_list<std::string_view> columns,
                          const Visitor& visit, const std::string& clauses) {
  if (!has(table)) return;
  const std::set<std::string> present = this->columns(table);
  std::vector<std::string> selected;
  for (std::string_view column : columns) {
    const bool is_required = column.ends_with('!');
    if (is_required) column.remove_suffix(1);
    const std::optional<std::string> sql = column_sql(column, present);
    if (is_required && !sql) {
      const std::string message =
          fmt::format("table {} has no column '{}', and was not read", table, column);
      add_new_warnings(warnings_, {{"corrupt-data", message}});
      return;
    }
    selected.push_back(sql.value_or("NULL"));
  }
  const std::string error = query(
      fmt::format("SELECT {} FROM {} t {}", join(selected, ", "), quoted_name(table), clauses),
      visit);
  if (error.empty()) return;
  add_new_warnings(
      warnings_,
      {{"corrupt-data", fmt::format("table {} could not be read whole: {}", table, error)}});
}

}  // namespace laptime
