// One table of a report as CSV (RFC 4180), with exact values.
#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

/// Returns whether `value` is a list of objects. That is a table of its own, with no place in a
/// cell.
bool is_table(const Value& value) {
  const List* list = value.as<List>();
  return list != nullptr && (list->empty() || list->front().as<Object>() != nullptr);
}

/// Returns a value without quotes. Strings are joined by "; ", a shape's sizes by "x", and shapes
/// by spaces.
std::string plain_text(const Value& value) {
  if (const auto* text = value.as<std::string>()) return *text;
  if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* real = value.as<double>()) return fmt::format("{}", *real);
  if (const auto* flag = value.as<bool>()) return *flag ? "true" : "false";
  std::vector<std::string> parts;
  const List* list = value.as<List>();
  if (list == nullptr || list->empty()) return "";
  for (const Value& item : *list) parts.push_back(plain_text(item));
  if (list->front().as<std::string>() != nullptr) return join(parts, "; ");
  if (list->front().number()) return join(parts, "x");
  return join(parts, " ");
}

std::string cell(const Value& value) {
  if (value.number()) return plain_text(value);
  std::string text = printable(plain_text(value));
  // Numbers that are not inside another list are ranks, and no shape.
  const List* list = value.as<List>();
  if (list != nullptr && !list->empty() && list->front().number()) {
    std::ranges::replace(text, 'x', ' ');
  }
  // A spreadsheet would run these as formulas; after an apostrophe they are text.
  if (trim_front(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

/// Returns a row with the members of its inner objects as its own, and without its inner tables.
Object flattened(const Object& row) {
  Object flat;
  for (const Member& member : row) {
    if (const auto* inner = member.value.as<Object>()) {
      append(flat, flattened(*inner));
    } else if (!is_table(member.value)) {
      flat.push_back(member);
    }
  }
  return flat;
}

const List& find_table(const Report& report, const std::string& name) {
  const Value* found = find(report.data, name);
  if (found != nullptr && is_table(*found)) return *found->as<List>();
  std::vector<std::string> names;
  for (const Member& member : report.data) {
    if (is_table(member.value)) names.push_back(member.key);
  }
  constexpr std::size_t kMaxListedTables = 20;
  throw Error("this report has no table '" + name + "'; it has " +
              list_in_words(names, kMaxListedTables));
}

}  // namespace

std::string render_csv(const Report& report, const std::string& table) {
  std::vector<Object> rows;
  std::vector<std::string> keys;
  std::string name = table;
  if (name.empty()) name = report.main_table;
  for (const Value& row : find_table(report, name)) {
    rows.push_back(flattened(members_of(row)));
    for (const Member& member : rows.back()) {
      if (std::ranges::count(keys, member.key) == 0) keys.push_back(member.key);
    }
  }
  if (rows.empty()) return "";
  std::string out = join(keys, ",") + "\n";
  for (const Object& row : rows) {
    std::vector<std::string> cells;
    for (const std::string& key : keys) {
      cells.emplace_back();
      if (const Value* value = find(row, key)) cells.back() = cell(*value);
    }
    out += join(cells, ",") + "\n";
  }
  return out;
}

}  // namespace laptime
