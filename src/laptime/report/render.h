// The output formats. Each keeps text from a trace as text, in its own way.
#pragma once

#include <optional>
#include <string>

#include "laptime/base/names.h"
#include "laptime/report/report.h"

namespace laptime {

enum class Format : std::uint8_t { kText, kJson, kCsv, kMarkdown };

template <>
inline constexpr std::array kNames<Format>{"text", "json", "csv", "md"};

/// At most 100 columns wide. It leaves warnings to standard error.
std::string render_text(const Report& report, bool colour);
std::string render_markdown(const Report& report);
std::string render_json(const Report& report);
/// One of the report's tables; its main one if `table` is empty. Throws if there is no such table.
std::string render_csv(const Report& report, const std::string& table);

}  // namespace laptime
