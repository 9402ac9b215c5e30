// Turns the durations in a typed table that are written as a clock shows them into seconds.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/results/table_columns.h"

namespace laptime {
namespace {

constexpr double kMinuteSeconds = 60;
constexpr double kHourSeconds = 3600;

bool has_speed_unit(const Grid& grid, std::size_t column) {
  const auto is_of_speed = [](const std::optional<TypedUnit>& unit) {
    return unit && measures_speed(unit->dimension);
  };
  if (is_of_speed(parse_heading(grid.header[column]).unit)) return true;
  return std::ranges::any_of(
      grid.rows, [&](const GridRow& row) { return is_of_speed(unit_in(row.cells[column])); });
}

/// Returns the seconds in the first of a time's two parts, if the heading says: 60 for "(mm:ss)" or
/// "(min)". Removes a layout such as "(mm:ss)" from the heading.
std::optional<double> take_first_part_scale(std::string& heading) {
  static const RE2 layout(R"((?i) *[(\[]?\b(h+:mm?(?::ss?)?|m+(?:in)?:s+(?:ec)?)\b[)\]]?)");
  if (std::string form; RE2::PartialMatch(heading, layout, &form)) {
    RE2::Replace(&heading, layout, "");
    // Under "h:mm:ss", a time with two parts has left out its hours.
    if (lower_case(form).starts_with('h') && !contains(form, ":s")) return kHourSeconds;
    return kMinuteSeconds;
  }
  const std::optional<TypedUnit> unit = parse_heading(heading).unit;
  if (unit && unit->dimension == UnitKind::kTime) return std::max(unit->scale, kMinuteSeconds);
  return std::nullopt;
}

double clock_seconds(const Grid& grid, const GridRow& row, std::size_t column,
                     std::optional<double> first_part_scale) {
  std::string cell = row.cells[column];
  if (!contains(cell, ":")) return to_double(parse_duration(cell)) / 1e9;
  std::ranges::replace(cell, ',', '.');
  const std::optional<double> seconds = logs::parse_elapsed(cell);
  if (!seconds) grid.refuse(row, column, "is not a number");
  // Three parts end in seconds, and so do two with a fraction.
  if (std::ranges::count(cell, ':') == 2 || contains(cell, ".")) return *seconds;
  if (!first_part_scale) {
    grid.refuse(row, column,
                "could be minutes and seconds, or hours and minutes; add (mm:ss) or (hh:mm) to the "
                "heading");
  }
  return *seconds * *first_part_scale / kMinuteSeconds;
}

}  // namespace

Grid with_clock_times_in_seconds(Grid grid) {
  static const RE2 names_time("(?i)time|latency|duration|elapsed|wall");
  bool table_has_speed = false;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    if (has_speed_unit(grid, i)) table_has_speed = true;
  }
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    const std::optional<double> first_part_scale = take_first_part_scale(grid.header[i]);
    if (!first_part_scale) {
      if (!RE2::PartialMatch(grid.header[i], names_time)) continue;
      // Beside other figures, a bare "Time" may well be the time of day.
      if (table_has_speed && !has_speed_unit(grid, i)) continue;
    }
    for (GridRow& row : grid.rows) {
      if (!is_clock_time(row.cells[i])) continue;
      // With four decimals, its point cannot be taken for a mark of thousands.
      row.cells[i] = fmt::format("{:.4f} s", clock_seconds(grid, row, i, first_part_scale));
    }
  }
  return grid;
}

}  // namespace laptime
