// Reads a table that was typed by hand. Each row is a result; in a wide table, with a column for
// each device or engine, each of those columns in a row is one.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/row_names.h"
#include "laptime/readers/results/run_names.h"
#include "laptime/readers/results/serving_table.h"
#include "laptime/readers/results/table_columns.h"

namespace laptime {
namespace {

/// A spreadsheet saves a merged cell in its first row alone. So an empty cell in a column of the
/// work is taken from the row above.
void fill_merged_cells(Grid& grid, const std::vector<TableColumn>& columns, Warnings& warnings) {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].use != ColumnUse::kFact) continue;
    if (!is_work(fact_name(columns[column].name).role)) continue;
    for (std::size_t i = 1; i < grid.rows.size(); ++i) {
      std::string& cell = grid.rows[i].cells[column];
      const std::string& above = grid.rows[i - 1].cells[column];
      if (!cell.empty() || above.empty()) continue;
      cell = above;
      add_new_warnings(
          warnings, {{"filled-down", "empty cells under '" + grid.header[column] +
                                         "' are taken from the row above; write ? for unknown"}});
    }
  }
}

bool mentions_estimate(const std::string& text) {
  static const RE2 estimated(R"((?i)(\bnot? |non-)?(extrapolat|estimate|projected|doubled|)"
                             R"(scaled (up|by|to|from|x|\d)|\(scaled\)|\best\.))");
  std::string negation;
  return RE2::PartialMatch(text, estimated, &negation) && negation.empty();
}

bool has_footnote_mark(const GridRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return cell.ends_with('*') || cell.ends_with("†") || cell.ends_with("‡");
  });
}

/// Returns the failure that a cell reports. In a column of statuses that is anything but a word for
/// success. In a column of numbers it is a word such as "OOM".
std::optional<RunStatus> failure_in(const std::string& cell, ColumnUse use) {
  static const RE2 success(
      "(?i)(ok|pass|success|succeeded|done|complete|finished|yes|good|valid|true|measured|"
      "converged|extrapolat|estimat|✓|✔|✅).*");
  if (holds_numbers(use)) return status_in(cell);
  if (use != ColumnUse::kStatus || RE2::FullMatch(cell, success)) return std::nullopt;
  return status_in(cell).value_or(RunStatus::kFail);
}

/// Tells whether the unit in a cell measures what its column does.
bool fits_column(const TypedUnit& unit, const TableColumn& column) {
  if (unit.dimension != column.dimension) return false;
  // A plain rate may stand under a heading that says that it is for each device.
  if (unit.per_device != column.per_device && (unit.per_device || !column.unit)) return false;
  if (column.dimension != UnitKind::kItemRate || column.item.empty()) return true;
  return unit.item.empty() || unit.item == "token" || unit.item == column.item;
}

/// Turns a rate of items for each device into that of all devices. Throws if their number is
/// unknown.
void scale_to_all_devices(const TableColumn& column, Run& result) {
  if (column.use != ColumnUse::kMetric || column.metric != Metric::kItems || !column.per_device ||
      !result.value(Metric::kItems)) {
    return;
  }
  const std::optional<double> devices = devices_in(result.facts);
  if (!devices) {
    throw Error("gives " + column.item + "s/s for each device, but has no column for their number");
  }
  result.set(Metric::kItems, result.value(Metric::kItems), *devices);
}

/// Gives each of several results of one name its number among all.
std::vector<Run> with_places_in_names(std::vector<Run> results) {
  std::map<std::string, int> counts;
  for (const Run& result : results) ++counts[result.name];
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::string& name = results[i].name;
    if (counts.at(name) > 1) name += (name.empty() ? "entry " : ", entry ") + std::to_string(i + 1);
  }
  return results;
}

class TableReader {
 public:
  TableReader(const Grid& grid, const std::vector<TableColumn>& columns)
      : grid_(grid), columns_(columns), names_(grid, columns) {}

  [[nodiscard]] std::vector<Run> read(bool keeps_repeats) const {
    std::vector<Run> results;
    const std::vector<std::string> all_series = series_names();
    for (const GridRow& row : grid_.rows) {
      for (const std::string& series : all_series) results.push_back(read_row(row, series));
    }
    if (keeps_repeats) return with_places_in_names(std::move(results));
    results = merge_repeats(std::move(results));
    for (Run& result : results) {
      if (result.runs < 2) continue;
      result.doubts.push_back(
          {"repeats", Severity::kInfo,
           "has rows that differ only in their figures, which are taken as repeats"});
    }
    return results;
  }

 private:
  /// Returns the names of a wide table's series, or one empty name for any other table.
  [[nodiscard]] std::vector<std::string> series_names() const {
    std::vector<std::string> names;
    for (const TableColumn& column : columns_) {
      if (!column.series.empty() && std::ranges::count(names, column.name) == 0) {
        names.push_back(column.name);
      }
    }
    if (names.empty()) names.emplace_back();
    return names;
  }

  [[nodiscard]] Figure figure_at(const GridRow& row, std::size_t index) const {
    const TableColumn& column = columns_[index];
    const Quantity quantity = grid_.quantity(row, index);
    const Figure& figure = quantity.figure;
    std::optional<TypedUnit> unit = quantity.unit;
    if (unit) {
      // A progress bar shows "s/it" in place of "it/s" when it is slow.
      const bool is_inverse =
          unit->dimension != column.dimension && !column.item.empty() && unit->item == column.item;
      if (is_inverse && figure.value > 0) return {1 / (figure.value * unit->scale)};
      if (!fits_column(*unit, column)) {
        grid_.refuse(row, index, "has a unit of another kind than its column's");
      }
    } else {
      unit = column.unit;
    }
    if (!unit) grid_.refuse(row, index, "has no unit, and nor has its header");
    if (figure.value < 0 || (figure.value == 0 && column.use == ColumnUse::kMetric)) {
      grid_.refuse(row, index, "is not above 0; leave a cell empty if it was not measured");
    }
    return {figure.value * unit->scale, figure.rounding * unit->scale};
  }

  void read_fact(const GridRow& row, std::size_t index, Run& result) const {
    static const RE2 grouped(R"(\d{1,3}(,\d{3})+)");
    const std::string& name = columns_[index].name;
    const FactRole role = fact_name(name).role;
    std::string value = row.cells[index];
    // In a size, "4,096" is 4096. In a setting it may be a list.
    if (is_work(role) && RE2::FullMatch(value, grouped)) std::erase(value, ',');
    const bool in_name = names_.includes(index) && role != FactRole::kDevices;
    set_fact(result.facts, name, value, {.in_name = in_name});
  }

  void read_count(const GridRow& row, std::size_t index, Run& result) const {
    const std::string name = snake_case(columns_[index].name);
    if (name.starts_with("warm")) {
      const std::string word = lower_case(row.cells[index]);
      result.warmed_up = word != "0" && word != "no" && word != "false" && word != "none";
      return;
    }
    const double count = grid_.quantity(row, index).figure.value;
    const double min_count = name == "replicas" ? 1 : 0;
    if (count < min_count) grid_.refuse(row, index, "is too few");
    if (name == "replicas") {
      result.replicas = count;
    } else if (name.starts_with("fail") || name == "errors") {
      result.failed = count;
    } else {
      result.completed = count;
    }
  }

  /// Reads a figure that is only shown. It is shown under its heading, and so in that unit.
  void read_other_figure(const GridRow& row, std::size_t index, Run& result) const {
    const Quantity quantity = grid_.quantity(row, index);
    const std::optional<TypedUnit>& from = quantity.unit;
    const std::optional<TypedUnit>& to = columns_[index].unit;
    double value = quantity.figure.value;
    if (from && to && from->dimension == to->dimension) value *= from->scale / to->scale;
    result.others.push_back({grid_.header[index], {value}});
  }

  void read_cell(const GridRow& row, std::size_t index, Run& result) const {
    const TableColumn& column = columns_[index];
    const std::string& cell = row.cells[index];
    if (const std::optional<RunStatus> failure = failure_in(cell, column.use)) {
      result.status = *failure;
      if (lower_case(cell) != name_of(*failure)) result.reason = cell;
    } else if (column.use == ColumnUse::kFact) {
      read_fact(row, index, result);
    } else if (column.use == ColumnUse::kCount) {
      read_count(row, index, result);
    } else if (column.use == ColumnUse::kMetric) {
      result.figures[column.metric] = figure_at(row, index);
      if (!column.item.empty()) result.item = column.item;
    } else if (column.use == ColumnUse::kStage) {
      result.stages.push_back({column.name, figure_at(row, index)});
    } else if (column.use == ColumnUse::kOther && is_quantity(cell)) {
      read_other_figure(row, index, result);
    }
  }

  /// Adds a doubt if the row's cells in `indices`, their headings or the table's notes say that its
  /// figures were not measured.
  void note_estimates(const GridRow& row, const std::vector<std::size_t>& indices,
                      Run& result) const {
    if (result.replicas != 1) return;  // such a result is known to be extrapolated
    std::string words;
    for (const std::size_t i : indices) {
      words += " " + row.cells[i];
      if (columns_[i].use == ColumnUse::kMetric && is_quantity(row.cells[i])) {
        words += " " + grid_.header[i];
      }
    }
    const bool is_in_notes = std::ranges::any_of(grid_.notes, mentions_estimate);
    if (mentions_estimate(words) || (is_in_notes && has_footnote_mark(row))) {
      result.doubts.push_back({"extrapolated", Severity::kWarning,
                               "is extrapolated, by its own table, and was not measured"});
    } else if (is_in_notes && std::ranges::none_of(grid_.rows, has_footnote_mark)) {
      result.doubts.push_back(
          {"estimates", Severity::kWarning,
           "is in a table that says some figures are extrapolated, but not which"});
    }
  }

  [[nodiscard]] Run read_row(const GridRow& row, const std::string& series) const {
    Run result{.name = names_.name_of(row), .format = "table"};
    if (!series.empty()) extend_name(result, series);
    std::vector<std::size_t> indices;  // of the cells that were read
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const TableColumn& column = columns_[i];
      if (!column.series.empty()) {
        if (column.name != series) continue;
        set_fact(result.facts, column.series, series, {.in_name = true});
      }
      if (is_blank_cell(row.cells[i])) continue;
      read_cell(row, i, result);
      indices.push_back(i);
    }
    for (const std::size_t i : indices) scale_to_all_devices(columns_[i], result);
    note_estimates(row, indices, result);
    if (result.passed() && result.figures.empty()) {
      result.status = RunStatus::kBlocked;
      result.reason = fmt::format("line {} has no figures", row.line);
    }
    return result;
  }

  const Grid& grid_;
  const std::vector<TableColumn>& columns_;
  RowNames names_;
};

}  // namespace

std::vector<Run> read_table(const std::string& text, const TableOptions& options,
                            Warnings& warnings) {
  Grid grid(text, options, warnings);
  if (has_serving_keys(grid)) return read_serving_table(grid);
  grid = with_clock_times_in_seconds(std::move(grid));
  const std::vector<TableColumn> columns = classify_columns(grid, warnings);
  fill_merged_cells(grid, columns, warnings);
  return TableReader(grid, columns).read(options.keeps_repeats);
}

}  // namespace laptime
