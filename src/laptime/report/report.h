// The Report: one document that every output format is drawn from. It knows no analysis.
#pragma once

#include <memory>

#include "laptime/base/value.h"
#include "laptime/base/warning.h"
#include "laptime/report/chart.h"

namespace laptime {

struct Column {
  std::string heading;
  Unit unit = Unit::kText;
  bool repeats_above = false;  ///< An empty cell is the same as the one above.
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<List> rows;
  std::vector<List> rest;   ///< Further rows, which only an HTML page has room for.
  std::size_t rest_at = 0;  ///< The index of the row that stands for them.
  bool page_only = false;

  /// Returns whether the last column is prose, which makes the table a list without headings.
  [[nodiscard]] bool is_prose() const { return columns.back().unit == Unit::kProse; }
};

enum class Tone : std::uint8_t { kPlain, kHeadline, kGood, kBad };

/// A few lines that belong together. Their text is plain: renderers escape all of it.
struct Paragraph {
  std::vector<std::string> lines;
  Tone tone = Tone::kPlain;
};

struct Report;

/// A report within another, which opens from one line.
struct Fold {
  std::string summary;
  std::shared_ptr<const Report> report;
};

/// One part of a report. Only an HTML page shows the charts and the folds.
using Block = std::variant<Paragraph, Table, Chart, Fold>;

struct Report {
  Object data;                ///< Everything, for programs: JSON and CSV.
  std::string main_table;     ///< The member of `data` that CSV gives unless told otherwise.
  std::vector<Block> blocks;  ///< What matters most, for people: text, Markdown and pages.
  Warnings warnings;
  std::optional<Chart> figure;  ///< The chart that is saved beside Markdown.

  /// Each of these adds a block, unless the block is empty.
  void show(Table table);
  void show(Paragraph paragraph);
  void show(std::optional<Chart> chart);
};

/// Returns whether text and Markdown show `block`.
bool is_printed(const Block& block);

/// Returns the cells before a row's prose that are not empty. A row with none continues the row
/// above.
std::vector<std::string> leading_cells(const Table& table, const List& row);

/// Returns a cell as people read it, not yet escaped.
std::string cell_text(const Value& value, Unit unit);

}  // namespace laptime
