// Durations in a typed table that are written as a clock shows them.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/table_columns.h"

namespace laptime {
namespace {

bool has_speed_unit(const Grid& grid, std::size_t column) {
  const auto of_speed = [](const std::optional<TypedUnit>& unit) {
    return unit && unit->dimension != UnitKind::kBytes && unit->dimension != UnitKind::kPower &&
           unit->dimension != UnitKind::kOther;
  };
  return of_speed(parse_heading(grid.header[column]).unit) ||
         std::ranges::any_of(
             grid.rows, [&](const GridRow& row) { return of_speed(unit_in(row.cells[column])); });
}

/// `first_scale` is the seconds in the first of two parts, if the heading says.
double clock_seconds(const Grid& grid, const GridRow& row, std::size_t column,
                     std::optional<double> first_scale) {
  std::string cell = row.cells[column];
  if (!contains(cell, ":")) return to_double(parse_duration(cell)) / 1e9;
  std::ranges::replace(cell, ',', '.');
  const std::vector<std::string_view> parts = split(cell, ':');
  double total = 0;
  for (const std::string_view part : parts) {
    total = total * 60 + parse_number<double>(part).value_or(0);
  }
  if (parts.size() == 3 || contains(cell, ".")) return total;  // only seconds have fractions
  if (!first_scale) {
    grid.refuse(row, column,
                "could be minutes and seconds, or hours and minutes; add (mm:ss) or (hh:mm) to the "
                "heading");
  }
  return total * *first_scale / 60;
}

}  // namespace

Grid with_clock_times_in_seconds(Grid grid) {
  static const RE2 layout(R"((?i) *[(\[]?\b(h+:mm?(?::ss?)?|m+(?:in)?:s+(?:ec)?)\b[)\]]?)");
  static const RE2 of_time("(?i)time|latency|duration|elapsed|wall");
  bool has_speed = false;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    has_speed = has_speed || has_speed_unit(grid, i);
  }
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    std::optional<double> first_scale;
    const std::optional<TypedUnit> unit = parse_heading(grid.header[i]).unit;
    if (unit && unit->dimension == UnitKind::kTime) first_scale = std::max(unit->scale, 60.0);
    if (std::string form; RE2::PartialMatch(grid.header[i], layout, &form)) {
      first_scale = lower_case(form).starts_with('h') && !contains(form, ":s") ? 3600 : 60;
      RE2::Replace(&grid.header[i], layout, "");
    }
    // Beside other figures, a bare "Time" may well be the time of day.
    const bool holds_durations = first_scale || (RE2::PartialMatch(grid.header[i], of_time) &&
                                                 (!has_speed || has_speed_unit(grid, i)));
    if (!holds_durations) continue;
    for (GridRow& row : grid.rows) {
      if (!is_clock_time(row.cells[i])) continue;
      // With four decimals, its point cannot be taken for a mark of thousands.
      row.cells[i] = fmt::format("{:.4f} s", clock_seconds(grid, row, i, first_scale));
    }
  }
  return grid;
}

}  // namespace laptime
