// The tables of operators, for one machine or for several.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/dashboard.h"

namespace laptime {

/// Sorts the axes of some rows: those whose values differ become columns, and the others go in the
/// title.
class ShapeColumns {
 public:
  explicit ShapeColumns(const std::vector<const bench::BenchRow*>& rows);

  [[nodiscard]] std::string title(const std::string& subject) const;
  void add_headings(std::vector<Column>& columns) const;
  void add_cells(const bench::Point& point, List& cells) const;
  /// Returns a text such as "B 32, V 128256".
  [[nodiscard]] std::string words(const bench::Point& point) const;

 private:
  std::vector<std::string> varying_;
  std::vector<std::string> fixed_;
};

/// Returns the operations in the order in which they first occur.
std::vector<std::string> operations_in(const bench::Dashboard& dashboard);

/// Returns a short count such as "1.46M".
Value count_cell(std::optional<double> count);
/// Returns the row's latency, or else its status.
Value latency_cell(const bench::BenchRow& row);
Value ratio_cell(std::optional<double> ratio);
/// Cuts the table to `options.top` rows, if that is given, and adds a line that says so.
void add_bench_table(Table table, const ViewOptions& options, Report& report);

/// Adds a table for each operation. With several machines, a row that one of them lacks is
/// "pending".
void add_operator_tables(const bench::Dashboard& dashboard, const ViewOptions& options,
                         Report& report);
/// Adds a table of why rows did not pass, and of their other notes.
void add_row_notes(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report);

}  // namespace laptime
