// Reports in GitHub's Markdown, ready to post.
#include "laptime/base/text.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

/// Returns whether the character at `at` would make the text a list item: "- a", "+ a" or "1. a".
bool begins_list(std::string_view text, std::size_t at) {
  if (at + 1 >= text.size() || text[at + 1] != ' ') return false;
  if (at == 0) return text[at] == '+' || text[at] == '-';
  return (text[at] == '.' || text[at] == ')') && strip_digits(text.substr(0, at)).empty();
}

bool is_inside_word(std::string_view text, std::size_t at) {
  return at > 0 && at + 1 < text.size() && is_letter_or_digit(text[at - 1]) &&
         is_letter_or_digit(text[at + 1]);
}

/// Returns `raw` as printable text that Markdown takes for no markup, HTML or link.
std::string escape_markdown(std::string_view raw) {
  const std::string text = printable(trim(raw));
  const std::string_view view = text;
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool arrow = c == '>' && i > 0 && text[i - 1] == '-';
    if (c == '<' || c == '&' || (c == '>' && !arrow) || view.substr(i).starts_with("://")) {
      result += "&#" + std::to_string(c) + ";";
    } else if (contains("\\`*[]|#~$", {&c, 1}) || (c == '_' && !is_inside_word(text, i)) ||
               begins_list(text, i)) {
      result += {'\\', c};
    } else {
      result += c;
    }
  }
  return result;
}

std::string to_markdown(const Paragraph& paragraph) {
  const char* mark = paragraph.tone == Tone::kPlain ? "" : "**";
  std::vector<std::string> lines;
  for (const std::string& line : paragraph.lines) {
    lines.push_back(mark + escape_markdown(line) + mark);
  }
  return join(lines, "  \n") + "\n";
}

/// Renders a table of prose as a list, without headings.
std::string to_list(const Table& table) {
  std::string text;
  for (const List& row : table.rows) {
    const std::vector<std::string> lead = leading_cells(table, row);
    std::string prose = cell_text(row.back(), Unit::kProse);
    if (lead.empty()) {
      text += prose.starts_with("  ") ? "    - " : "  - ";
    } else {
      text += "- **" + escape_markdown(join(lead, ", ")) + "**: ";
    }
    // Markdown would close up the wide gaps that set figures apart, so the first becomes a colon
    // and the others commas.
    prose = trim(prose);
    for (const char* mark = ": "; contains(prose, "  "); mark = ", ") {
      const std::size_t gap = prose.find("  ");
      prose.replace(gap, prose.find_first_not_of(' ', gap) - gap, mark);
    }
    text += escape_markdown(prose) + "\n";
  }
  return text;
}

std::string to_markdown(const Table& table) {
  std::string text;
  if (!table.title.empty()) text = "### " + escape_markdown(table.title) + "\n\n";
  if (table.is_prose()) return text + to_list(table);
  text += "|";
  for (const Column& column : table.columns) text += " " + escape_markdown(column.heading) + " |";
  text += "\n|";
  for (const Column& column : table.columns) text += is_text(column.unit) ? "---|" : "--:|";
  for (const List& row : table.rows) {
    text += "\n|";
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += " " + escape_markdown(cell_text(row[i], table.columns.at(i).unit)) + " |";
    }
  }
  return text + "\n";
}

}  // namespace

std::string render_markdown(const Report& report, const std::string& figure_file) {
  std::vector<std::string> blocks;
  std::optional<std::size_t> first_grid;  // the figure goes before it
  for (const Block& block : report.blocks) {
    if (!is_printed(block)) continue;
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr) {
      blocks.push_back(to_markdown(std::get<Paragraph>(block)));
      continue;
    }
    if (!first_grid && !table->is_prose()) first_grid = blocks.size();
    blocks.push_back(to_markdown(*table));
  }
  if (report.figure && !figure_file.empty()) {
    blocks.insert(blocks.begin() + static_cast<std::ptrdiff_t>(first_grid.value_or(blocks.size())),
                  "![" + escape_markdown(report.figure->title) + "](" +
                      percent_encode(figure_file, "._-") + ")\n");
  }
  if (!report.warnings.empty()) {
    std::string& list = blocks.emplace_back("### Warnings\n\n");
    for (const Warning& warning : report.warnings) {
      list += "- " + escape_markdown(warning.message) + "\n";
    }
  }
  return join(blocks, "\n");
}

}  // namespace laptime
