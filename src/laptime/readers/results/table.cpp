// A table typed by hand: a result for each row.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/table_columns.h"

namespace laptime {
namespace {

class TableReader {
 public:
  TableReader(Grid grid, Warnings& warnings)
      : grid_(with_clock_times_in_seconds(std::move(grid))),
        columns_(classify_columns(grid_, warnings)) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].use == ColumnUse::kField && is_work(fact_name(columns_[i].name).role)) {
        fill_down(i, warnings);
      }
    }
    choose_naming_columns();
  }

  [[nodiscard]] std::vector<Run> read() const {
    std::vector<Run> results;
    std::vector<std::string> all_series;
    for (const TableColumn& column : columns_) {
      if (!column.series.empty() && std::ranges::count(all_series, column.name) == 0) {
        all_series.push_back(column.name);
      }
    }
    if (all_series.empty()) all_series.emplace_back();
    for (const GridRow& row : grid_.rows) {
      for (const std::string& series : all_series) results.push_back(read_row(row, series));
    }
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
  /// A spreadsheet saves a merged cell in its first row alone.
  void fill_down(std::size_t column, Warnings& warnings) {
    for (std::size_t i = 1; i < grid_.rows.size(); ++i) {
      std::string& cell = grid_.rows[i].cells[column];
      if (!cell.empty() || grid_.rows[i - 1].cells[column].empty()) continue;
      cell = grid_.rows[i - 1].cells[column];
      add_new(warnings,
              {{"filled-down", "empty cells under '" + grid_.header[column] +
                                   "' are taken from the row above; write ? for unknown"}});
    }
  }

  /// Labels, and then such other columns as tell rows apart. The work has its own column in
  /// reports.
  void choose_naming_columns() {
    const auto tells_apart = [&](std::size_t column) {
      std::map<std::string, std::string> by_name;
      return std::ranges::any_of(grid_.rows, [&](const GridRow& row) {
        std::string key = name_of_row(row);
        for (std::size_t i = 0; i < columns_.size() && columns_[column].use == ColumnUse::kNote;
             ++i) {
          if (columns_[i].use == ColumnUse::kField) key += "\n" + row.cells[i];
        }
        return by_name.emplace(key, row.cells[column]).first->second != row.cells[column];
      });
    };
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].use == ColumnUse::kLabel) naming_.push_back(i);
    }
    for (const bool of_work : {false, true}) {
      const bool wanted =
          !of_work || (naming_.empty() && std::ranges::count(columns_, "", &TableColumn::series) ==
                                              std::ssize(columns_));
      for (std::size_t i = 0; i < columns_.size() && wanted; ++i) {
        if (columns_[i].use == ColumnUse::kField &&
            is_work(fact_name(columns_[i].name).role) == of_work && tells_apart(i)) {
          naming_.push_back(i);
        }
      }
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].use == ColumnUse::kNote && tells_apart(i)) naming_.push_back(i);
    }
  }

  [[nodiscard]] std::string name_of_row(const GridRow& row) const {
    std::vector<std::string> parts;
    for (const std::size_t i : naming_) {
      const std::string& cell = row.cells[i];
      const bool is_bare =
          columns_[i].use == ColumnUse::kField &&
          (is_quantity(cell) || RE2::FullMatch(cell, "(?i)on|off|yes|no|true|false"));
      if (!cell.empty()) parts.push_back(is_bare ? columns_[i].name + " " + cell : cell);
    }
    return join(parts, ", ");
  }

  [[nodiscard]] Figure figure_at(const GridRow& row, std::size_t index) const {
    const TableColumn& column = columns_[index];
    auto [figure, unit] = grid_.quantity(row, index);
    if (unit && unit->dimension != column.dimension && !column.item.empty() &&
        unit->item == column.item && figure.value > 0) {
      return {1 / (figure.value * unit->scale)};  // "s/it" among "it/s"
    }
    const bool other_item = unit && !unit->item.empty() && unit->item != "token" &&
                            unit->item != column.item && !column.item.empty() &&
                            column.dimension == UnitKind::kItemRate;
    const bool other_share =
        unit && unit->per_device != column.per_device && (unit->per_device || !column.unit);
    if (unit && (unit->dimension != column.dimension || other_item || other_share)) {
      grid_.refuse(row, index, "has a unit of another kind than its column's");
    }
    if (!unit) unit = column.unit;
    if (!unit) grid_.refuse(row, index, "has no unit, and nor has its header");
    if (figure.value < 0 || (figure.value == 0 && column.use == ColumnUse::kMetric)) {
      grid_.refuse(row, index, "is not above 0; leave a cell empty if it was not measured");
    }
    return {figure.value * unit->scale, figure.rounding * unit->scale};
  }

  void read_count(const GridRow& row, std::size_t index, Run& result) const {
    const std::string name = snake_case(columns_[index].name);
    const std::string word = lower_case(row.cells[index]);
    if (name.starts_with("warm")) {
      result.warmed_up = word != "0" && word != "no" && word != "false" && word != "none";
      return;
    }
    const double count = grid_.quantity(row, index).figure.value;
    if (count < (name == "replicas" ? 1 : 0)) grid_.refuse(row, index, "is too few");
    if (name == "replicas") {
      result.replicas = count;
    } else {
      (name.starts_with("fail") || name == "errors" ? result.failed : result.completed) = count;
    }
  }

  void read_cell(const GridRow& row, std::size_t index, Run& result) const {
    const TableColumn& column = columns_[index];
    const std::string& cell = row.cells[index];
    if (column.use == ColumnUse::kField) {
      const bool is_number = is_quantity(cell) && !unit_in(cell) && contains(cell, ",") &&
                             is_work(fact_name(column.name).role);
      std::string value = cell;
      if (is_number && RE2::FullMatch(cell, R"(\d{1,3}(,\d{3})+)")) std::erase(value, ',');
      return set_fact(result.facts, column.name, value,
                      {.in_name = std::ranges::count(naming_, index) > 0 &&
                                  fact_name(column.name).role != FactRole::kDevices});
    }
    static const RE2 passed(
        "(?i)(ok|pass|success|succeeded|done|complete|finished|yes|good|valid|true|measured|"
        "converged|extrapolat|estimat|✓|✔|✅).*");
    const std::optional<RunStatus> status = status_in(cell);
    if ((status && column.use > ColumnUse::kStatus) ||
        (column.use == ColumnUse::kStatus && !RE2::FullMatch(cell, passed))) {
      result.status = status.value_or(RunStatus::kFail);
      if (lower_case(cell) != name_of(result.status)) result.reason = cell;
    } else if (column.use == ColumnUse::kCount) {
      read_count(row, index, result);
    } else if (column.use == ColumnUse::kMetric) {
      result.figures[column.metric] = figure_at(row, index);
      if (!column.item.empty()) result.item = column.item;
    } else if (column.use == ColumnUse::kStage) {
      result.stages.push_back({column.name, figure_at(row, index)});
    } else if (column.use == ColumnUse::kOther && is_quantity(cell)) {
      const auto [figure, unit] = grid_.quantity(row, index);
      const bool converts = unit && column.unit && unit->dimension == column.unit->dimension;
      result.others.push_back({grid_.header[index],
                               {figure.value * (converts ? unit->scale / column.unit->scale : 1)}});
    }
  }

  static bool tells_of_estimate(const std::string& text) {
    static const RE2 estimated(
        R"((?i)(\bnot? |non-)?(extrapolat|estimate|projected|doubled|scaled (up|by|to|from|x|\d)|\(scaled\)|\best\.))");
    std::string negation;
    return RE2::PartialMatch(text, estimated, &negation) && negation.empty();
  }

  static bool has_footnote(const GridRow& row) {
    return std::ranges::any_of(row.cells, [](const std::string& cell) {
      return cell.ends_with('*') || cell.ends_with("†") || cell.ends_with("‡");
    });
  }

  void note_estimates(const GridRow& row, const std::string& said, Run& result) const {
    const bool noted = std::ranges::any_of(grid_.notes, tells_of_estimate);
    if (result.replicas != 1) return;
    if (tells_of_estimate(said) || (noted && has_footnote(row))) {
      result.doubts.push_back({"extrapolated", Severity::kWarning,
                               "is extrapolated, by its own table, and was not measured"});
    } else if (noted && std::ranges::none_of(grid_.rows, has_footnote)) {
      result.doubts.push_back(
          {"estimates", Severity::kWarning,
           "is in a table that says some figures are extrapolated, but not which"});
    }
  }

  /// A rate for each device becomes that of all, if their number is known.
  static void count_all_devices(const TableColumn& column, Run& result) {
    if (column.use != ColumnUse::kMetric || column.metric != Metric::kItems || !column.per_device ||
        !result.value(Metric::kItems)) {
      return;
    }
    const std::optional<double> devices = devices_in(result.facts);
    if (!devices) {
      throw Error("gives " + column.item +
                  "s/s for each device, but has no column for their number");
    }
    result.set(Metric::kItems, result.value(Metric::kItems), *devices);
  }

  [[nodiscard]] Run read_row(const GridRow& row, const std::string& series) const {
    Run result{.name = name_of_row(row), .format = "table"};
    std::string said;
    std::vector<const TableColumn*> read;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const TableColumn& column = columns_[i];
      if (!column.series.empty() && column.name != series) continue;
      if (!column.series.empty()) {
        set_fact(result.facts, column.series, series, {.in_name = true});
      }
      if (is_blank_cell(row.cells[i])) continue;
      read_cell(row, i, result);
      read.push_back(&column);
      said += " " + row.cells[i] +
              (is_quantity(row.cells[i]) && column.use == ColumnUse::kMetric ? " " + grid_.header[i]
                                                                             : "");
    }
    if (!series.empty()) result.name += (result.name.empty() ? "" : ", ") + series;
    for (const TableColumn* column : read) count_all_devices(*column, result);
    note_estimates(row, said, result);
    if (result.passed() && result.figures.empty()) {
      result.status = RunStatus::kBlocked;
      result.reason = fmt::format("line {} has no figures", row.line);
    }
    return result;
  }

  Grid grid_;
  std::vector<TableColumn> columns_;
  std::vector<std::size_t> naming_;
};

}  // namespace

std::vector<Run> read_table(const std::string& text, const TableOptions& options,
                            Warnings& warnings) {
  Grid grid(text, options, warnings);
  if (has_serving_keys(grid)) return read_serving_table(grid);
  return TableReader(std::move(grid), warnings).read();
}

}  // namespace laptime
