// The Report: one document that every output format is drawn from. It knows no analysis.
#pragma once

#include "laptime/base/value.h"
#include "laptime/base/warning.h"
#include "laptime/report/chart.h"

namespace laptime {

struct Column {
  std::string heading;
  Unit unit = Unit::kText;
  bool ditto = false;  ///< An empty cell is the same as the one above.
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<List> rows;
  std::vector<List> rest;   ///< Rows that only a page has room for,
  std::size_t rest_at = 0;  ///< and the row that stands for them.
  bool page_only = false;
};

enum class Tone : std::uint8_t { kPlain, kHeadline, kGood, kBad };

/// A few lines that belong together. Their text is plain: renderers escape all of it.
struct Paragraph {
  std::vector<std::string> lines;
  Tone tone = Tone::kPlain;
};

/// Only a page shows the charts among them.
using Block = std::variant<Paragraph, Table, Chart>;

struct Report {
  Object data;                ///< Everything, for programs: JSON and CSV.
  std::string main_table;     ///< The member of `data` that CSV gives unless told otherwise.
  std::vector<Block> blocks;  ///< What matters most, for people: text, Markdown and pages.
  Warnings warnings;
  std::optional<Chart> figure;  ///< The one that is saved beside Markdown.

  /// Each of these leaves out what is empty.
  void show(Table table);
  void show(Paragraph paragraph);
  void show(std::optional<Chart> chart);
};

/// Whether text and Markdown show it.
bool is_printed(const Block& block);

/// Those before a row's prose that are not empty. With none, it goes on from the row above.
std::vector<std::string> lead_cells(const Table& table, const List& row);

/// A cell as people read it, not yet escaped.
std::string cell_text(const Value& value, Unit unit);

}  // namespace laptime
