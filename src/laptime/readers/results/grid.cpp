#include "laptime/readers/results/grid.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::size_t kMostRowsAboveHeader = 30;
constexpr std::size_t kMostTableRows = 20'000;

std::vector<GridRow> rows_by(std::string_view text, char delimiter, std::size_t most) {
  const std::unique_ptr<Source> source = open_memory(text);
  CsvReader reader(*source, delimiter);
  std::vector<GridRow> rows;
  for (auto cells = reader.next(); !cells.empty() && rows.size() < most; cells = reader.next()) {
    GridRow row{reader.line()};
    for (std::string_view cell : cells) {
      if (cell.size() > 4 && cell.starts_with("**") && cell.ends_with("**")) {
        cell = cell.substr(2, cell.size() - 4);
      }
      row.cells.emplace_back(trim(cell));
    }
    const auto is_rule = [](const std::string& cell) {
      return cell.find_first_not_of("-:=") == std::string::npos;
    };
    const bool is_remark = row.cells[0].starts_with('#') && !rows.empty() &&
                           row.cells.size() < rows.back().cells.size();
    if (!std::ranges::all_of(row.cells, is_rule) && !is_remark) rows.push_back(std::move(row));
  }
  return rows;
}

std::size_t filled(const GridRow& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, ""));
}

bool is_units_row(const GridRow& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    const Heading heading =
        parse_heading("(" + cell.substr(std::min(cell.find_first_not_of("(["), cell.size())) + ")");
    return is_blank_cell(cell) || heading.unit;
  });
}

/// A row of words with a row of figures beneath it.
std::optional<std::size_t> header_among(const std::vector<GridRow>& rows) {
  const auto has_figure = [](const GridRow& row) {
    return std::ranges::any_of(row.cells, is_quantity) ||
           std::ranges::any_of(row.cells, is_clock_time);
  };
  std::optional<std::size_t> header;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (header && has_figure(rows[i]) && filled(rows[i]) > 1) return header;
    const bool is_wider = filled(rows[i]) > (header ? filled(rows[*header]) : 1);
    const bool below_title =
        header && filled(rows[i]) == filled(rows[*header]) &&
        std::ranges::none_of(rows[*header].cells,
                             [](auto& cell) { return parse_heading(cell).unit.has_value(); }) &&
        std::ranges::any_of(rows[i].cells,
                            [](auto& cell) { return parse_heading(cell).unit.has_value(); }) &&
        !is_units_row(rows[i]);
    if (!has_figure(rows[i]) && (is_wider || below_title)) header = i;
  }
  return std::nullopt;
}

/// The one that gives the widest header.
std::optional<char> delimiter_of(std::string_view text) {
  std::optional<char> best;
  std::size_t widest = 0;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const std::vector<GridRow> rows = rows_by(text, delimiter, kMostRowsAboveHeader);
    const std::optional<std::size_t> header = header_among(rows);
    if (!header || filled(rows[*header]) <= widest) continue;
    widest = filled(rows[*header]);
    best = delimiter;
  }
  return best;
}

/// Names the first cell that begins as a figure does, and is none.
std::string why_no_table(std::string_view text) {
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const std::vector<GridRow> rows = rows_by(text, delimiter, kMostRowsAboveHeader);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      const std::vector<std::string>& cells = rows[i].cells;
      const auto unread = std::ranges::find_if(cells, [](const std::string& cell) {
        return !cell.empty() && is_digit(cell[0]) && !is_quantity(cell);
      });
      if (cells.size() > 1 && cells.size() == rows[i - 1].cells.size() && unread != cells.end()) {
        return fmt::format("line {}: '{}' is not a number with a unit that is known", rows[i].line,
                           shorten(printable(*unread), 40));
      }
    }
  }
  return "has no header with a row of figures beneath it; columns are parted by commas, "
         "semicolons, tabs or |";
}

}  // namespace

bool is_blank_cell(std::string_view cell) {
  static const RE2 blank(R"((?i)|-+|–|—|\?|n/?a|#n/a|nan|null|tbd|pending|unknown|-?inf)");
  return RE2::FullMatch(cell, blank);
}

std::optional<RunStatus> status_in(std::string_view cell) {
  const std::string words = snake_case(cell);
  const auto begins = [&](const std::string& choices) {
    return RE2::FullMatch(words, "(" + choices + ")(_.*)?");
  };
  if (words.empty() || is_digit(words[0])) return std::nullopt;
  if (begins("(cuda_|hip_|gpu_)?(oom|out_of_memory)")) return RunStatus::kOom;
  if (begins("timeout|timed_out|hang|hangs|hung")) return RunStatus::kTimeout;
  if (begins("blocked|unsupported|not_supported|skipped")) return RunStatus::kBlocked;
  return begins("fail|fails|failed|error|crash|crashed|dnf|diverged")
             ? std::optional(RunStatus::kFail)
             : std::nullopt;
}

bool is_table(std::string_view head) {
  return trim_front(head).find_first_of("{[") != 0 && !contains(head, std::string_view("\0", 1)) &&
         delimiter_of(head);
}

Grid::Grid(std::string_view text, const TableOptions& options, Warnings& warnings)
    : given_mark_(options.decimal_mark) {
  const std::optional<char> delimiter = delimiter_of(text);
  if (!delimiter) throw Error(why_no_table(text));
  delimiter_ = *delimiter;
  std::vector<GridRow> all = rows_by(text, delimiter_, kMostTableRows + 1);
  if (all.size() > kMostTableRows) throw Error("has over 20,000 rows");
  std::size_t at = *header_among(all);
  header = all[at].cells;
  for (std::size_t i = 0; i < at; ++i) notes.push_back(join(all[i].cells, " "));
  if (is_units_row(all[at + 1])) {
    const std::vector<std::string>& units = all[++at].cells;
    for (std::size_t i = 0; i < std::min(units.size(), header.size()); ++i) {
      if (!is_blank_cell(units[i])) {
        header[i] += units[i].find_first_of("([") == 0 ? " " + units[i] : " (" + units[i] + ")";
      }
    }
  }
  add_rows(std::span(all).subspan(at + 1), warnings);
  marks_.resize(header.size());
  for (const GridRow& row : rows) {
    for (std::size_t i = 0; i < header.size(); ++i) {
      const std::optional<TypedNumber> typed = typed_number(row.cells[i]);
      const std::optional<char> mark = typed ? typed->plain_mark() : std::nullopt;
      if (mark && marks_[i].find(*mark) == std::string::npos) marks_[i] += *mark;
    }
  }
}

void Grid::add_rows(std::span<GridRow> below, Warnings& warnings) {
  static const RE2 summary(R"((?i)(grand )?totals?:?|sum|average|avg|mean|geomean|overall)");
  const auto leave_out = [&](const GridRow& row, const char* what) {
    warnings.push_back({"rows-skipped", fmt::format("line {}: left out, as {}", row.line, what)});
  };
  const auto is_note = [&](const GridRow& row) {
    const bool has_figure = std::ranges::any_of(row.cells, [](const std::string& cell) {
      return is_quantity(cell) || is_clock_time(cell) || status_in(cell);
    });
    return filled(row) == 1 ||
           (!has_figure &&
            (filled(row) < header.size() || contains_any(row.cells[0], {":", "*"})) &&
            std::ranges::none_of(row.cells,
                                 [](auto& cell) { return !cell.empty() && is_blank_cell(cell); }) &&
            contains(row.cells[0], " "));
  };
  for (; !below.empty() && is_note(below.back()); below = below.first(below.size() - 1)) {
    leave_out(below.back(), "a note");
    notes.push_back(join(below.back().cells, " "));
  }
  for (GridRow& row : below) {
    while (row.cells.size() > header.size() && row.cells.back().empty()) row.cells.pop_back();
    const std::string& first =
        *std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
    if (row.cells.size() > header.size()) {
      throw Error(fmt::format(
          "line {}: has {} and the header {}; put a cell in quotes if it holds '{}'", row.line,
          count_of(row.cells.size(), "cell"), header.size(), printable({&delimiter_, 1})));
    }
    if (filled(row) == 1 && header.size() > 2) {
      throw Error(fmt::format(
          "line {}: '{}' stands alone among the rows; if it heads those below it, make it a column",
          row.line, shorten(printable(first), 40)));
    }
    if (RE2::FullMatch(first, summary)) {
      leave_out(row, "a total");
    } else if (row.cells != header) {
      if (row.cells.size() < header.size() && !header[row.cells.size()].empty()) {
        warnings.push_back({"short-row", fmt::format("line {}: has no cell from '{}' on", row.line,
                                                     header[row.cells.size()])});
      }
      row.cells.resize(header.size());
      rows.push_back(std::move(row));
    }
  }
}

std::optional<char> Grid::decimal_mark(std::size_t column, char mark) const {
  if (given_mark_) return given_mark_;
  if (marks_[column].size() == 1) return marks_[column][0];
  const std::string all = join(marks_, "");
  const bool mixed = contains(all, ".") && contains(all, ",");
  if (!all.empty()) return mixed ? std::nullopt : std::optional(all[0]);
  // Where the comma is the decimal mark, spreadsheets part columns by semicolons.
  // And 1.234 beside 980 may well be the larger.
  const bool beside_hundreds = std::ranges::any_of(
      rows, [&](const GridRow& row) { return RE2::FullMatch(row.cells[column], R"(\d{3})"); });
  return mark == '.' && delimiter_ != ';' && !beside_hundreds ? std::optional('.') : std::nullopt;
}

void Grid::refuse(const GridRow& row, std::size_t column, const std::string& problem) const {
  throw Error(fmt::format("line {}: '{}', under '{}', {}", row.line,
                          shorten(printable(row.cells[column]), 40), header[column], problem));
}

Quantity Grid::quantity(const GridRow& row, std::size_t column) const {
  const std::optional<TypedNumber> typed = typed_number(row.cells[column]);
  if (!typed) refuse(row, column, "is not a number with a unit that is known");
  std::optional<char> mark = typed->plain_mark();
  if (!mark) mark = typed->last_mark() ? decimal_mark(column, *typed->last_mark()) : '.';
  if (!mark) {
    refuse(row, column,
           "could have thousands or decimals; say which with --decimal point or --decimal comma");
  }
  const std::optional<Figure> figure = typed->figure(*mark);
  if (!figure) refuse(row, column, "is not a number");
  return {*figure, typed->unit};
}

}  // namespace laptime
