// Renders a report as an HTML page. The page's script and style are in src/page.
#include <fmt/format.h>

#include <span>

#include "laptime/base/data.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/version.h"
#include "laptime/report/markup.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

/// A table gets at most so many rows beyond those that the terminal shows, to keep the page light.
constexpr std::size_t kMaxExtraRows = 2048;
/// Kernel names run to thousands of characters, which would fill the screen.
constexpr std::size_t kMaxCellWidth = 400;
/// A longer cell may wrap, so that it does not push the other columns out of view.
constexpr std::size_t kMaxUnwrappedSize = 40;

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header>laptime {version} {command}</header>
<main>
{body}</main>
<noscript>The charts need JavaScript.</noscript>
<script type="module">
{script}</script>
</body>
</html>
)";

/// Returns JSON for a script element. It has no "<", so nothing in it can end that element.
std::string script_json(const Value& data) {
  std::string text;
  for (const char c : text_of(data)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

std::string heading_html(const std::string& title) {
  if (title.empty()) return "";
  return "<h2>" + escape_markup(title) + "</h2>\n";
}

std::string cell_html(const Value& cell, Unit unit) {
  const std::string text = shorten(printable(cell_text(cell, unit)), kMaxCellWidth);
  std::string attributes;
  if (!is_text(unit)) {
    attributes = " class=n";
  } else if (text.size() > kMaxUnwrappedSize) {
    attributes = " class=wraps";
  }
  if (cell.number()) attributes += " data-value=" + text_of(cell);
  return fmt::format("<td{}>{}", attributes, escape_markup(text));
}

std::string row_html(const Table& table, const List& row, std::string_view attribute) {
  std::string text = fmt::format("<tr{}>", attribute);
  for (std::size_t i = 0; i < row.size(); ++i) text += cell_html(row[i], table.columns.at(i).unit);
  return text + "\n";
}

std::string prose_html(const Table& table) {
  std::string text;
  for (const List& row : table.rows) {
    const std::vector<std::string> lead = leading_cells(table, row);
    if (!lead.empty()) text += "<dt>" + escape_markup(join(lead, " · ")) + "</dt>";
    text += "<dd>" + escape_markup(cell_text(row.back(), Unit::kProse)) + "</dd>\n";
  }
  return "<dl>\n" + text + "</dl>\n";
}

std::string grid_html(const Table& table) {
  std::string text = "<div class=scroll><table>\n<thead><tr>";
  for (const Column& column : table.columns) {
    text += (is_text(column.unit) ? "<th>" : "<th class=n>") + escape_markup(column.heading);
  }
  text += "\n<tbody>\n";
  const std::size_t kept = std::min(table.rest.size(), kMaxExtraRows);
  List above;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    // The extra rows are hidden before the row that stands for them, until the script opens them.
    const bool stands_in = kept > 0 && i == table.rest_at;
    if (stands_in) {
      for (std::size_t k = 0; k < kept; ++k) text += row_html(table, table.rest[k], " hidden");
    }
    // Rows can be sorted, so none may rely on the one above it.
    List row = table.rows[i];
    for (std::size_t k = 0; k < above.size(); ++k) {
      if (table.columns[k].repeats_above && text_of(row[k]).empty()) row[k] = above[k];
    }
    text += row_html(table, row, stands_in ? " class=rest" : "");
    above = std::move(row);
  }
  text += "</table></div>\n";
  if (kept == table.rest.size()) return text;
  return text + fmt::format("<p class=note>The last {} rows are only in JSON and CSV.</p>\n",
                            table.rest.size() - kept);
}

std::string block_html(const Table& table) {
  std::string text = "<section>" + heading_html(table.title);
  if (table.is_prose()) {
    text += prose_html(table);
  } else {
    text += grid_html(table);
  }
  return text + "</section>\n";
}

std::string paragraph_html(const Paragraph& paragraph, std::string_view tag) {
  constexpr std::array kClasses{"plain", "headline", "good", "bad"};
  std::vector<std::string> lines;
  lines.reserve(paragraph.lines.size());
  for (const std::string& line : paragraph.lines) lines.push_back(escape_markup(line));
  return fmt::format("<{0} class={1}>{2}</{0}>\n", tag,
                     kClasses.at(static_cast<std::size_t>(paragraph.tone)), join(lines, "<br>"));
}

std::string block_html(const Paragraph& paragraph) {
  return paragraph_html(paragraph, "p");
}

std::string block_html(const Chart& chart) {
  std::string text = "<figure>" + heading_html(chart.title);
  if (!std::holds_alternative<std::monostate>(chart.marks)) {
    text += R"(<script type="application/json">)" + script_json(chart_data(chart)) + "</script>\n";
  }
  if (!chart.note.empty()) text += "<p class=note>" + escape_markup(chart.note) + "</p>";
  return text + "</figure>\n";
}

std::string blocks_html(std::span<const Block> blocks);

std::string block_html(const Fold& fold) {
  return fmt::format("<details class=fold><summary>{}</summary>\n{}</details>\n",
                     escape_markup(fold.summary), blocks_html(fold.report->blocks));
}

std::string blocks_html(std::span<const Block> blocks) {
  std::string text;
  for (const Block& block : blocks) {
    text += std::visit([](const auto& part) { return block_html(part); }, block);
  }
  return text;
}

/// Lists the warnings. Many of them are folded, so that they do not bury the answer.
std::string warnings_html(const Warnings& warnings) {
  constexpr std::size_t kMaxUnfolded = 4;
  if (warnings.empty()) return "";
  std::string items;
  for (const auto& [code, message] : warnings) {
    items += fmt::format("<li>{} [{}]\n", escape_markup(message), escape_markup(code));
  }
  return fmt::format(
      "<details class=caution{}><summary>Warnings ({})</summary><ul>\n{}</ul></details>\n",
      warnings.size() > kMaxUnfolded ? "" : " open", warnings.size(), items);
}

}  // namespace

std::string render_html(const Report& report) {
  std::span<const Block> blocks = report.blocks;
  std::string title = "laptime";
  std::string body;
  // The first line of an opening paragraph is the page's title.
  const Paragraph* first = nullptr;
  if (!blocks.empty()) first = std::get_if<Paragraph>(&blocks.front());
  if (first != nullptr && !first->lines.empty()) {
    title = first->lines[0];
    body = paragraph_html({{title}, first->tone}, "h1");
    if (first->lines.size() > 1) {
      body += block_html(Paragraph{{first->lines.begin() + 1, first->lines.end()}, first->tone});
    }
    blocks = blocks.subspan(1);
  }
  body += warnings_html(report.warnings) + blocks_html(blocks);
  std::string command;
  if (const Value* name = find(report.data, "command")) command = text_of(*name);
  return fmt::format(kPage, fmt::arg("title", escape_markup(title)), fmt::arg("version", version()),
                     fmt::arg("command", escape_markup(command)),
                     fmt::arg("style", data::page_style()), fmt::arg("body", body),
                     fmt::arg("script", data::page_script()));
}

}  // namespace laptime
