// Reports in GitHub's Markdown, ready to post.
#include <fmt/format.h>

#include <cctype>

#include "laptime/base/text.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

bool is_word_character(std::string_view text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

std::string escaped(std::string_view raw) {
  const std::string text = printable(trim(raw));
  const std::string_view view = text;
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool inside_word =
        i > 0 && is_word_character(text, i - 1) && is_word_character(text, i + 1);
    const bool begins_list =
        i + 1 < text.size() && text[i + 1] == ' ' &&
        (i == 0 ? c == '+' || c == '-'
                : (c == '.' || c == ')') && strip_digits(view.substr(0, i)).empty());
    const bool arrow = c == '>' && i > 0 && text[i - 1] == '-';
    if (c == '<' || c == '&' || (c == '>' && !arrow) || view.substr(i).starts_with("://")) {
      result += "&#" + std::to_string(c) + ";";
    } else if (contains("\\`*[]|#~$", {&c, 1}) || (c == '_' && !inside_word) || begins_list) {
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
  for (const std::string& line : paragraph.lines) lines.push_back(mark + escaped(line) + mark);
  return join(lines, "  \n") + "\n";
}

/// A table of prose has no headings.
std::string to_list(const Table& table) {
  std::string text;
  for (const List& row : table.rows) {
    const std::vector<std::string> lead = lead_cells(table, row);
    std::string prose = cell_text(row.back(), Unit::kProse);
    if (lead.empty()) {
      text += prose.starts_with("  ") ? "    - " : "  - ";
    } else {
      text += "- **" + escaped(join(lead, ", ")) + "**: ";
    }
    // Markdown would close up the wide gaps that set figures apart.
    prose = trim(prose);
    for (const char* mark = ": "; contains(prose, "  "); mark = ", ") {
      const std::size_t gap = prose.find("  ");
      prose.replace(gap, prose.find_first_not_of(' ', gap) - gap, mark);
    }
    text += escaped(prose) + "\n";
  }
  return text;
}

std::string to_markdown(const Table& table) {
  std::string text = table.title.empty() ? "" : "### " + escaped(table.title) + "\n\n";
  if (table.columns.back().unit == Unit::kProse) return text + to_list(table);
  text += "|";
  for (const Column& column : table.columns) text += " " + escaped(column.heading) + " |";
  text += "\n|";
  for (const Column& column : table.columns) text += is_text(column.unit) ? "---|" : "--:|";
  for (const List& row : table.rows) {
    text += "\n|";
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += " " + escaped(cell_text(row[i], table.columns.at(i).unit)) + " |";
    }
  }
  return text + "\n";
}

std::string link_to(std::string_view file) {
  std::string link;
  for (std::size_t i = 0; i < file.size(); ++i) {
    const bool plain = is_word_character(file, i) || contains("._-", file.substr(i, 1));
    link += plain ? std::string(1, file[i])
                  : fmt::format("%{:02X}", static_cast<unsigned char>(file[i]));
  }
  return link;
}

}  // namespace

std::string render_markdown(const Report& report, const std::string& figure_file) {
  std::vector<std::string> blocks;
  std::optional<std::size_t> first_figures;
  for (const Block& block : report.blocks) {
    if (!is_printed(block)) continue;
    const auto* table = std::get_if<Table>(&block);
    if (table != nullptr && !first_figures && table->columns.back().unit != Unit::kProse) {
      first_figures = blocks.size();
    }
    blocks.push_back(table != nullptr ? to_markdown(*table)
                                      : to_markdown(std::get<Paragraph>(block)));
  }
  if (report.figure && !figure_file.empty()) {
    blocks.insert(
        blocks.begin() + static_cast<std::ptrdiff_t>(first_figures.value_or(blocks.size())),
        "![" + escaped(report.figure->title) + "](" + link_to(figure_file) + ")\n");
  }
  if (!report.warnings.empty()) {
    std::string& list = blocks.emplace_back("### Warnings\n\n");
    for (const Warning& warning : report.warnings) list += "- " + escaped(warning.message) + "\n";
  }
  return join(blocks, "\n");
}

}  // namespace laptime
