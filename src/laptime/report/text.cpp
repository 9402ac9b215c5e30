// Renders a report for a terminal. Paragraphs wrap, and a table that is too wide has its columns of
// text narrowed, in a way that keeps its rows distinguishable for as long as it can.
#include "laptime/base/text.h"

#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr std::string_view kIndent = "  ";
constexpr std::string_view kGutter = "  ";
/// A narrower column would show little but the "..." of its shortened cells.
constexpr std::size_t kMinTextWidth = 8;

// ANSI codes for the style of a line.
constexpr const char* kBold = "1";
constexpr const char* kDim = "2";
constexpr std::array kToneStyles{"", kBold, "1;32", "1;31"};

using Cells = std::vector<std::string>;

class TextWriter {
 public:
  explicit TextWriter(bool colour) : colour_(colour) {}

  void operator()(const Paragraph& paragraph) {
    begin_block();
    for (const std::string& line : paragraph.lines) {
      for (const std::string& piece : wrap(printable(line), kTextWidth)) {
        write_line(piece, kToneStyles.at(static_cast<std::size_t>(paragraph.tone)));
      }
    }
  }

  void operator()(const Table& table) {
    begin_block();
    std::vector<Cells> rows(1);
    for (const Column& column : table.columns) rows[0].push_back(column.heading);
    for (const List& row : table.rows) {
      Cells& cells = rows.emplace_back();
      for (const Column& column : table.columns) {
        cells.push_back(printable(cell_text(row.at(cells.size()), column.unit)));
      }
    }
    const std::vector<std::size_t> widths = column_widths(table, rows);
    if (!table.title.empty()) write_line(shorten(printable(table.title), kTextWidth), kBold);
    // Where there is no room to tell the rows apart, each name gets a line to itself.
    const bool names_apart =
        widths.size() > 1 && is_text(table.columns[0].unit) &&
        count_distinct(rows, 0, widths[0]) < count_distinct(rows, 0, kTextWidth);
    for (Cells& cells : rows) {
      if (names_apart && display_width(cells[0]) > widths[0]) {
        write_line(std::string(kIndent) +
                       shorten(std::exchange(cells[0], ""), kTextWidth - kIndent.size()),
                   "");
      }
      const bool is_heading = &cells == &rows.front();
      write_row(table, cells, widths, is_heading ? kDim : "");
    }
  }

  std::string take() && { return std::move(text_); }

 private:
  void begin_block() {
    if (!text_.empty()) text_ += '\n';
  }

  void write_line(const std::string& line, const std::string& style) {
    if (colour_ && !style.empty()) {
      text_ += "\x1b[" + style + "m" + line + "\x1b[0m\n";
    } else {
      text_ += line + "\n";
    }
  }

  /// Writes one row. Prose in its last cell goes on over further lines, whose other cells are
  /// empty.
  void write_row(const Table& table, Cells cells, const std::vector<std::size_t>& widths,
                 const std::string& style) {
    Cells pieces{cells.back()};
    if (table.is_prose()) pieces = wrap(cells.back(), widths.back());
    for (const std::string& piece : pieces) {
      cells.back() = piece;
      const std::string line = lay_out(table, cells, widths);
      if (!line.empty()) write_line(line, style);
      std::ranges::fill(cells, "");
    }
  }

  /// Breaks `line` at spaces into pieces of at most `width` columns, each with its indentation.
  static Cells wrap(std::string_view line, std::size_t width) {
    const std::string indent(std::min(line.size() - trim_front(line).size(), width / 2), ' ');
    Cells pieces{indent};
    std::size_t used = indent.size();
    for (const std::string_view whole : split(line.substr(indent.size()), ' ')) {
      const std::string word = shorten(whole, width - indent.size());
      const bool has_words = used > indent.size();
      if (has_words && used + 1 + display_width(word) > width) {
        pieces.push_back(indent + word);
        used = indent.size() + display_width(word);
      } else if (has_words) {
        pieces.back() += " " + word;
        used += 1 + display_width(word);
      } else {
        pieces.back() += word;
        used += display_width(word);
      }
    }
    return pieces;
  }

  /// Returns how many cells of a column look different when they are cut to `width`.
  static std::size_t count_distinct(const std::vector<Cells>& rows, std::size_t column,
                                    std::size_t width) {
    std::set<std::string> shown;
    for (const Cells& cells : rows) shown.insert(shorten(cells[column], width));
    return shown.size();
  }

  /// Returns the least width at which a column's cells look as different as they do at `widest`.
  static std::size_t min_distinct_width(const std::vector<Cells>& rows, std::size_t column,
                                        std::size_t widest) {
    const std::size_t all = count_distinct(rows, column, widest);
    while (widest > kMinTextWidth && count_distinct(rows, column, widest - 1) == all) --widest;
    return widest;
  }

  /// Returns the width of each column. It narrows the widest column of text, again and again, until
  /// the table fits. A column that names rows is narrowed to where they look alike only when no
  /// other can give.
  static std::vector<std::size_t> column_widths(const Table& table,
                                                const std::vector<Cells>& rows) {
    std::vector<std::size_t> widths(table.columns.size());
    for (const Cells& cells : rows) {
      for (std::size_t i = 0; i < widths.size(); ++i) {
        widths[i] = std::max(widths[i], std::min(display_width(cells[i]), kTextWidth));
      }
    }
    const std::size_t margins = kIndent.size() + kGutter.size() * (widths.size() - 1);
    std::size_t total = std::reduce(widths.begin(), widths.end(), margins);
    std::vector distinct_widths(widths.size(), kMinTextWidth);
    for (std::size_t i = 0; total > kTextWidth && i + 1 < widths.size(); ++i) {
      if (is_text(table.columns[i].unit)) {
        distinct_widths[i] = min_distinct_width(rows, i, widths[i]);
      }
    }
    for (; total > kTextWidth; --total) {
      // Of these tuples, the greatest belongs to the column to narrow next.
      const auto slack = [&](std::size_t i) {
        const bool can_narrow = is_text(table.columns[i].unit) && widths[i] > kMinTextWidth;
        return std::tuple(can_narrow, widths[i] > distinct_widths[i], widths[i]);
      };
      std::size_t widest = 0;
      for (std::size_t i = 1; i < widths.size(); ++i) {
        if (slack(i) > slack(widest)) widest = i;
      }
      if (!std::get<0>(slack(widest))) break;
      --widths[widest];
    }
    return widths;
  }

  static std::string lay_out(const Table& table, const Cells& cells,
                             const std::vector<std::size_t>& widths) {
    std::string line(kIndent);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string cell = shorten(cells[i], widths[i]);
      const std::string padding(widths[i] - std::min(widths[i], display_width(cell)), ' ');
      if (is_text(table.columns[i].unit)) {
        line.append(cell).append(padding);
      } else {
        line.append(padding).append(cell);
      }
      line.append(kGutter);
    }
    return std::string(trim_back(line));
  }

  bool colour_;
  std::string text_;
};

}  // namespace

std::string render_text(const Report& report, bool colour) {
  TextWriter writer(colour);
  for (const Block& block : report.blocks) {
    if (!is_printed(block)) continue;
    if (const auto* table = std::get_if<Table>(&block)) {
      writer(*table);
    } else {
      writer(std::get<Paragraph>(block));
    }
  }
  return std::move(writer).take();
}

}  // namespace laptime
