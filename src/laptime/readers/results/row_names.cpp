#include "laptime/readers/results/row_names.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/check.h"
#include "laptime/base/text.h"

namespace laptime {

RowNames::RowNames(const Grid& grid, const std::vector<TableColumn>& columns)
    : grid_(grid), columns_(columns) {
  CHECK(columns.size() == grid.header.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].use == ColumnUse::kLabel) naming_columns_.push_back(i);
  }
  add_fact_columns(/*of_work=*/false);
  // Reports give the work a column of its own, so it names rows only where nothing else does.
  const bool has_series = std::ranges::any_of(
      columns_, [](const TableColumn& column) { return !column.series.empty(); });
  if (naming_columns_.empty() && !has_series) add_fact_columns(/*of_work=*/true);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].use == ColumnUse::kNote && tells_rows_apart(i)) naming_columns_.push_back(i);
  }
}

void RowNames::add_fact_columns(bool of_work) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const TableColumn& column = columns_[i];
    if (column.use != ColumnUse::kFact || is_work(fact_name(column.name).role) != of_work) {
      continue;
    }
    if (tells_rows_apart(i)) naming_columns_.push_back(i);
  }
}

/// Tells whether two rows that so far have one name differ in this column. A note counts only
/// between rows that have the same facts too.
bool RowNames::tells_rows_apart(std::size_t column) const {
  std::map<std::string, std::string> cell_by_key;
  for (const GridRow& row : grid_.rows) {
    std::string key = name_of(row);
    if (columns_[column].use == ColumnUse::kNote) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (columns_[i].use == ColumnUse::kFact) key += "\n" + row.cells[i];
      }
    }
    const auto [first, is_new] = cell_by_key.emplace(key, row.cells[column]);
    if (!is_new && first->second != row.cells[column]) return true;
  }
  return false;
}

std::string RowNames::name_of(const GridRow& row) const {
  static const RE2 yes_or_no("(?i)on|off|yes|no|true|false");
  std::vector<std::string> parts;
  for (const std::size_t i : naming_columns_) {
    const std::string& cell = row.cells[i];
    if (cell.empty()) continue;
    // "8" or "on" means nothing without its heading.
    if (columns_[i].use == ColumnUse::kFact &&
        (is_quantity(cell) || RE2::FullMatch(cell, yes_or_no))) {
      parts.push_back(columns_[i].name + " " + cell);
    } else {
      parts.push_back(cell);
    }
  }
  return join(parts, ", ");
}

bool RowNames::includes(std::size_t column) const {
  return std::ranges::count(naming_columns_, column) > 0;
}

}  // namespace laptime
