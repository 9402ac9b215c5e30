// The cells of a table as people save one: any delimiter, a title above it, decimal commas.
#pragma once

#include "laptime/readers/results/formats.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {

struct GridRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< As many as the header has.
};

struct Quantity {
  Figure figure;  ///< As it was typed, before any scale.
  std::optional<TypedUnit> unit;
};

/// Empty, "-", "N/A" and their like.
bool is_blank_cell(std::string_view cell);
/// "OOM", "failed (NCCL)" and their like.
std::optional<RunStatus> status_in(std::string_view cell);

class Grid {
 public:
  /// Throws, naming the line, if there is no header or a row does not fit it.
  Grid(std::string_view text, const TableOptions& options, Warnings& warnings);

  /// Throws, naming the cell, if it is no number, or could be either of two.
  [[nodiscard]] Quantity quantity(const GridRow& row, std::size_t column) const;
  [[noreturn]] void refuse(const GridRow& row, std::size_t column,
                           const std::string& problem) const;

  std::vector<std::string> header;
  std::vector<GridRow> rows;
  std::vector<std::string> notes;  ///< Titles above it, and footnotes.

 private:
  void add_rows(std::span<GridRow> below, Warnings& warnings);
  [[nodiscard]] std::optional<char> decimal_mark(std::size_t column, char mark) const;

  char delimiter_ = ',';
  std::optional<char> given_mark_;
  std::vector<std::string> marks_;  // the decimal marks that each column plainly uses
};

}  // namespace laptime
