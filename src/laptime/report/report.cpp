#include "laptime/report/report.h"

#include "laptime/base/units.h"

namespace laptime {

void Report::show(Table table) {
  if (!table.rows.empty()) blocks.emplace_back(std::move(table));
}

void Report::show(Paragraph paragraph) {
  if (!paragraph.lines.empty()) blocks.emplace_back(std::move(paragraph));
}

void Report::show(std::optional<Chart> chart) {
  if (chart) blocks.emplace_back(std::move(*chart));
}

std::vector<std::string> leading_cells(const Table& table, const List& row) {
  std::vector<std::string> lead;
  for (std::size_t i = 0; i + 1 < row.size(); ++i) {
    lead.push_back(cell_text(row[i], table.columns.at(i).unit));
  }
  std::erase(lead, "");
  return lead;
}

bool is_printed(const Block& block) {
  if (const auto* table = std::get_if<Table>(&block)) return !table->page_only;
  return std::holds_alternative<Paragraph>(block);
}

std::string cell_text(const Value& value, Unit unit) {
  if (const auto* text = value.as<std::string>()) return *text;
  const auto* integer = value.as<std::int64_t>();
  if (integer != nullptr && unit == Unit::kTime) return format_time(Nanos{*integer});
  if (integer != nullptr && unit == Unit::kChange) return format_change(Nanos{*integer});
  const std::optional<double> number = value.number();
  if (!number) return "";
  if (unit == Unit::kPercent) return format_percent(*number);
  if (unit == Unit::kBytes) return format_bytes(*number);
  return format_number(*number);
}

}  // namespace laptime
