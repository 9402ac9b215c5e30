// The cells of a table as people save one: with any delimiter, a title above it, notes beneath it,
// and perhaps decimal commas.
#pragma once

#include <span>

#include "laptime/readers/results/cells.h"
#include "laptime/readers/results/reader.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {

struct GridRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< In a Grid, as many as the header has.
};

struct Quantity {
  Figure figure;  ///< As it was typed, before the unit's scale.
  std::optional<TypedUnit> unit;
};

class Grid {
 public:
  /// Throws, naming the line, if there is no header or a row does not fit it.
  Grid(std::string_view text, const TableOptions& options, Warnings& warnings);

  /// Throws, naming the cell, if it holds no number, or could hold either of two.
  [[nodiscard]] Quantity quantity(const GridRow& row, std::size_t column) const;
  /// Throws an Error that names the cell and goes on with `problem`.
  [[noreturn]] void refuse(const GridRow& row, std::size_t column,
                           const std::string& problem) const;

  std::vector<std::string> header;
  std::vector<GridRow> rows;
  std::vector<std::string> notes;  ///< The titles above the table, and its footnotes.

 private:
  void add_units_to_header(const GridRow& units);
  void add_row(GridRow row, Warnings& warnings);
  void find_decimal_marks();
  [[nodiscard]] std::optional<char> decimal_mark(const TypedNumber& number,
                                                 std::size_t column) const;

  char delimiter_ = ',';
  std::optional<char> given_mark_;
  std::vector<std::string> marks_by_column_;  // the decimal marks that each evidently uses
};

}  // namespace laptime
