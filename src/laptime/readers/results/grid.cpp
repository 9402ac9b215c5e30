// The header is the widest row of words that has a row of figures beneath it, and the delimiter is
// the one that gives the widest header.
#include "laptime/readers/results/grid.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// Titles are few. Further down, a header would be one of a table quoted in some other document.
constexpr std::size_t kMaxRowsAboveHeader = 30;
// Merging repeats takes time that grows with the square of the number of rows.
constexpr std::size_t kMaxTableRows = 20'000;
// Where two give an equally wide header, the earlier is taken.
constexpr std::array kTableDelimiters{'\t', ';', '|', ','};

/// Tells whether a row only draws a line, as Markdown's "|---|:-:|" does, or is empty.
bool is_rule_row(const GridRow& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    return cell.find_first_not_of("-:=") == std::string::npos;
  });
}

/// Returns the first rows, without rules and comments.
std::vector<GridRow> split_into_rows(std::string_view text, char delimiter, std::size_t max_rows) {
  const std::unique_ptr<Source> source = open_memory(text);
  CsvReader reader(*source, delimiter);
  std::vector<GridRow> rows;
  for (auto cells = reader.next(); !cells.empty() && rows.size() < max_rows;
       cells = reader.next()) {
    GridRow row{reader.line()};
    for (const std::string_view cell : cells) row.cells.push_back(plain_cell(cell));
    const bool is_comment = row.cells[0].starts_with('#') && !rows.empty() &&
                            row.cells.size() < rows.back().cells.size();
    if (!is_rule_row(row) && !is_comment) rows.push_back(std::move(row));
  }
  return rows;
}

std::size_t filled_cells(const GridRow& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, ""));
}

bool has_figure(const GridRow& row) {
  return std::ranges::any_of(row.cells, is_quantity) ||
         std::ranges::any_of(row.cells, is_clock_time);
}

bool has_heading_with_unit(const GridRow& row) {
  return std::ranges::any_of(
      row.cells, [](const std::string& cell) { return parse_heading(cell).unit.has_value(); });
}

/// Tells whether a row holds nothing but units, such as "ms" or "(GB)".
bool is_units_row(const GridRow& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    const std::string unit = cell.substr(std::min(cell.find_first_not_of("(["), cell.size()));
    return is_blank_cell(cell) || parse_heading("(" + unit + ")").unit.has_value();
  });
}

/// Tells whether `row` is more likely to be the header than the row of words above it.
bool is_better_header(const GridRow& row, const GridRow& above) {
  if (filled_cells(row) != filled_cells(above)) return filled_cells(row) > filled_cells(above);
  // Of two that are equally wide, the first is a title if only the second has units.
  return !has_heading_with_unit(above) && has_heading_with_unit(row) && !is_units_row(row);
}

/// Returns the index of the header. A row of figures follows it, though perhaps not at once.
std::optional<std::size_t> find_header(const std::vector<GridRow>& rows) {
  std::optional<std::size_t> header;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (filled_cells(rows[i]) < 2) continue;
    if (has_figure(rows[i])) {
      if (header) return header;
    } else if (!header || is_better_header(rows[i], rows[*header])) {
      header = i;
    }
  }
  return std::nullopt;
}

std::optional<char> find_delimiter(std::string_view text) {
  std::optional<char> best;
  std::size_t widest = 0;
  for (const char delimiter : kTableDelimiters) {
    const std::vector<GridRow> rows = split_into_rows(text, delimiter, kMaxRowsAboveHeader);
    const std::optional<std::size_t> header = find_header(rows);
    if (!header || filled_cells(rows[*header]) <= widest) continue;
    widest = filled_cells(rows[*header]);
    best = delimiter;
  }
  return best;
}

/// Names the first cell that begins as a figure does and is none, if there is such a cell.
std::string why_no_table(std::string_view text) {
  for (const char delimiter : kTableDelimiters) {
    const std::vector<GridRow> rows = split_into_rows(text, delimiter, kMaxRowsAboveHeader);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      const std::vector<std::string>& cells = rows[i].cells;
      if (cells.size() < 2 || cells.size() != rows[i - 1].cells.size()) continue;
      for (const std::string& cell : cells) {
        if (cell.empty() || !is_digit(cell[0]) || is_quantity(cell)) continue;
        return fmt::format("line {}: '{}' is not a number with a unit that is known", rows[i].line,
                           cell_in_message(cell));
      }
    }
  }
  return "has no header with a row of figures beneath it; columns are parted by commas, "
         "semicolons, tabs or |";
}

/// Tells whether a row at the end of a table is a sentence, which the delimiter may have split.
bool is_footnote_row(const GridRow& row, std::size_t column_count) {
  if (filled_cells(row) == 1) return true;
  if (has_figure(row) || !contains(row.cells[0], " ")) return false;
  for (const std::string& cell : row.cells) {
    const bool stands_for_figure = status_in(cell) || (!cell.empty() && is_blank_cell(cell));
    if (stands_for_figure) return false;
  }
  return filled_cells(row) < column_count || contains_any(row.cells[0], {":", "*"});
}

Warning row_skipped(const GridRow& row, const char* what) {
  return {"rows-skipped", fmt::format("line {}: left out, as {}", row.line, what)};
}

}  // namespace

bool is_table(std::string_view head) {
  const bool may_be_json = trim_front(head).find_first_of("{[") == 0;
  const bool is_binary = contains(head, std::string_view("\0", 1));
  return !may_be_json && !is_binary && find_delimiter(head).has_value();
}

Grid::Grid(std::string_view text, const TableOptions& options, Warnings& warnings)
    : given_mark_(options.decimal_mark) {
  const std::optional<char> delimiter = find_delimiter(text);
  if (!delimiter) throw Error(why_no_table(text));
  delimiter_ = *delimiter;
  std::vector<GridRow> all = split_into_rows(text, delimiter_, kMaxTableRows + 1);
  if (all.size() > kMaxTableRows) throw Error("has over 20,000 rows");

  const std::size_t header_index = find_header(all).value();  // find_delimiter() saw it
  header = all[header_index].cells;
  for (std::size_t i = 0; i < header_index; ++i) notes.push_back(join(all[i].cells, " "));
  std::span<GridRow> body = std::span(all).subspan(header_index + 1);
  if (is_units_row(body.front())) {
    add_units_to_header(body.front());
    body = body.subspan(1);
  }
  while (!body.empty() && is_footnote_row(body.back(), header.size())) {
    warnings.push_back(row_skipped(body.back(), "a note"));
    notes.push_back(join(body.back().cells, " "));
    body = body.first(body.size() - 1);
  }
  for (GridRow& row : body) add_row(std::move(row), warnings);
  find_decimal_marks();
}

void Grid::add_units_to_header(const GridRow& units) {
  for (std::size_t i = 0; i < std::min(units.cells.size(), header.size()); ++i) {
    const std::string& unit = units.cells[i];
    if (is_blank_cell(unit)) continue;
    if (unit.find_first_of("([") == 0) {
      header[i] += " " + unit;
    } else {
      header[i] += " (" + unit + ")";
    }
  }
}

void Grid::add_row(GridRow row, Warnings& warnings) {
  while (row.cells.size() > header.size() && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() > header.size()) {
    throw Error(fmt::format(
        "line {}: has {} and the header {}; put a cell in quotes if it holds '{}'", row.line,
        count_of(row.cells.size(), "cell"), header.size(), printable({&delimiter_, 1})));
  }
  const auto first =
      std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  CHECK(first != row.cells.end());  // an empty row counts as a rule
  if (filled_cells(row) == 1 && header.size() > 2) {
    throw Error(fmt::format(
        "line {}: '{}' stands alone among the rows; if it heads those below it, make it a column",
        row.line, cell_in_message(*first)));
  }
  if (is_total_label(*first)) {
    warnings.push_back(row_skipped(row, "a total"));
    return;
  }
  if (row.cells == header) return;  // as where two files were joined
  if (row.cells.size() < header.size() && !header[row.cells.size()].empty()) {
    warnings.push_back({"short-row", fmt::format("line {}: has no cell from '{}' on", row.line,
                                                 header[row.cells.size()])});
  }
  row.cells.resize(header.size());
  rows.push_back(std::move(row));
}

void Grid::find_decimal_marks() {
  marks_by_column_.resize(header.size());
  for (const GridRow& row : rows) {
    for (std::size_t i = 0; i < header.size(); ++i) {
      const std::optional<char> mark = evident_mark_in(row.cells[i]);
      std::string& marks = marks_by_column_[i];
      if (mark && marks.find(*mark) == std::string::npos) marks += *mark;
    }
  }
}

/// Goes by the number itself, then by the user's option, its column, and the whole table. Returns
/// nothing if none of those decides.
std::optional<char> Grid::decimal_mark(const TypedNumber& number, std::size_t column) const {
  static const RE2 hundreds(R"(\d{3})");
  if (const std::optional<char> evident = number.evident_mark()) return evident;
  if (!number.last_mark()) return '.';  // either would do
  if (given_mark_) return given_mark_;
  if (marks_by_column_[column].size() == 1) return marks_by_column_[column][0];
  const std::string all_marks = join(marks_by_column_, "");
  if (contains(all_marks, ".") && contains(all_marks, ",")) return std::nullopt;
  if (!all_marks.empty()) return all_marks[0];
  // A point is taken to be decimal, with two exceptions. Where the comma is the decimal mark,
  // spreadsheets part columns by semicolons. And 1.234 beside 980 may well be the larger.
  if (number.last_mark() != '.' || delimiter_ == ';') return std::nullopt;
  for (const GridRow& row : rows) {
    if (RE2::FullMatch(row.cells[column], hundreds)) return std::nullopt;
  }
  return '.';
}

void Grid::refuse(const GridRow& row, std::size_t column, const std::string& problem) const {
  throw Error(fmt::format("line {}: '{}', under '{}', {}", row.line,
                          cell_in_message(row.cells[column]), header[column], problem));
}

Quantity Grid::quantity(const GridRow& row, std::size_t column) const {
  CHECK(column < header.size() && row.cells.size() == header.size());
  const std::optional<TypedNumber> number = typed_number(row.cells[column]);
  if (!number) refuse(row, column, "is not a number with a unit that is known");
  const std::optional<char> mark = decimal_mark(*number, column);
  if (!mark) {
    refuse(row, column,
           "could have thousands or decimals; say which with --decimal point or --decimal comma");
  }
  const std::optional<Figure> figure = number->figure(*mark);
  if (!figure) refuse(row, column, "is not a number");
  return {*figure, number->unit};
}

}  // namespace laptime
