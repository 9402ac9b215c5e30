// Chooses the columns of a typed table that name its rows: the labels, and then as many others as
// it takes to tell the rows apart.
#pragma once

#include "laptime/readers/results/table_columns.h"

namespace laptime {

class RowNames {
 public:
  /// Both arguments must outlive this.
  RowNames(const Grid& grid, const std::vector<TableColumn>& columns);

  [[nodiscard]] std::string name_of(const GridRow& row) const;
  /// Tells whether names include this column's cell.
  [[nodiscard]] bool includes(std::size_t column) const;

 private:
  [[nodiscard]] bool tells_rows_apart(std::size_t column) const;
  void add_fact_columns(bool of_work);

  const Grid& grid_;
  const std::vector<TableColumn>& columns_;
  std::vector<std::size_t> naming_columns_;
};

}  // namespace laptime
