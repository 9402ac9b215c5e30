// Renders a Report in each output format. Each escapes the text from a trace in its own way.
#pragma once

#include <optional>
#include <string>

#include "laptime/base/names.h"
#include "laptime/report/report.h"

namespace laptime {

enum class Format : std::uint8_t { kText, kJson, kCsv, kMarkdown, kHtml };

template <>
inline constexpr std::array kNames<Format>{"text", "json", "csv", "md", "html"};

constexpr std::size_t kTextWidth = 100;

/// Renders for a terminal, at most `kTextWidth` columns wide. Warnings are left to standard error.
std::string render_text(const Report& report, bool colour);
/// Renders GitHub's Markdown. If `figure_file` names a file that holds the report's figure, the
/// text shows that image.
std::string render_markdown(const Report& report, const std::string& figure_file = "");
/// Renders one page that needs no other file, and no network. Only its charts need its script.
std::string render_html(const Report& report);
std::string render_json(const Report& report);
/// Renders one of the report's tables; its main one if `table` is empty. Throws if there is no such
/// table.
std::string render_csv(const Report& report, const std::string& table);

}  // namespace laptime
