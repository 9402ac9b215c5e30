// The output formats. Each keeps text from a trace as text, in its own way.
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

/// At most `kTextWidth` columns wide. It leaves warnings to standard error.
std::string render_text(const Report& report, bool colour);
/// With the name of a file that holds the report's figure, it shows that.
std::string render_markdown(const Report& report, const std::string& figure_file = "");
/// One file that needs no other, and no network. Only its charts need its script.
std::string render_html(const Report& report);
std::string render_json(const Report& report);
/// One of the report's tables; its main one if `table` is empty. Throws if there is no such table.
std::string render_csv(const Report& report, const std::string& table);

}  // namespace laptime
