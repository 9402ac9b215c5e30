#include "laptime/commands/bench/tables.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

using bench::BenchRow;
using bench::Machine;

std::string axis_label(const std::string& axis) {
  static const std::map<std::string, std::string> short_names{
      {"batch_size", "B"},     {"seq_len", "S"},           {"vocab_size", "V"},
      {"hidden_dim", "H"},     {"intermediate_dim", "I"},  {"size_bytes", "size"},
      {"world_size", "ranks"}, {"mask_density", "active"}, {"samples_per_prompt", "group"},
      {"mnk", "MxNxK"}};
  if (short_names.contains(axis)) return short_names.at(axis);
  return axis;
}

std::string axis_text(const bench::Point& point, const std::string& axis) {
  const Value* value = find(point.values, axis);
  if (value == nullptr) return "";
  const std::optional<double> number = value->number();
  if (axis == "size_bytes" && number) return format_bytes(*number);
  if (text_of(*value) == "train_fwd_bwd") return "train";
  return text_of(*value);
}

/// Returns one row for each workload and shape that any machine has, in the order of the shapes.
/// The FFN's paths are left out, since they have tables of their own.
std::vector<const BenchRow*> distinct_rows(const bench::Dashboard& dashboard,
                                           const std::string& operation) {
  std::vector<const BenchRow*> rows;
  std::map<std::string, std::size_t> places;
  for (auto machine = dashboard.machines.begin(); machine != dashboard.machines.end(); ++machine) {
    const bool has_pairs = !bench::overheads_of(*machine->run).empty();
    for (const BenchRow& row : machine->run->rows) {
      if (row.operation != operation || (has_pairs && !row.path.empty())) continue;
      if (std::any_of(dashboard.machines.begin(), machine,
                      [&](const Machine& earlier) { return earlier.counterpart(row); })) {
        continue;
      }
      places.emplace(rows.emplace_back(&row)->point.text(), places.size());
    }
  }
  std::ranges::stable_sort(rows, {},
                           [&](const BenchRow* row) { return places.at(row->point.text()); });
  return rows;
}

List figure_cells(const bench::Dashboard& dashboard, const BenchRow& row,
                  const bench::Ceilings& ceilings) {
  Value ratio;
  Value hot;
  Value dispatch;
  if (dashboard.machines.size() > 1) {
    ratio = ratio_cell(dashboard.ratio(row));
  } else if (row.times) {
    hot = time_cell(row.times->hot);
    dispatch = time_cell(row.times->dispatch);
  }
  Value tflops;
  if (!row.work.tokens) tflops = row.tflops();
  return {latency_cell(row),
          ratio,
          hot,
          dispatch,
          count_cell(row.tokens_per_second()),
          tflops,
          row.rate(row.work.bytes),
          row.rate(row.work.bus_bytes),
          ceilings.share_of(row),
          row.peak_bytes};
}

Table operator_table(const bench::Dashboard& dashboard, const std::string& operation) {
  const std::vector<const BenchRow*> rows = distinct_rows(dashboard, operation);
  const bool is_alone = dashboard.machines.size() == 1;
  const bool names_workloads =
      std::ranges::any_of(rows, [&](const BenchRow* row) { return row->label() != operation; });
  const ShapeColumns shapes(rows);
  Table table{shapes.title(operation), {{"workload"}}};
  shapes.add_headings(table.columns);
  table.columns.insert(table.columns.end(), {{"machine"},
                                             {"cold", Unit::kTime},
                                             {"ratio", Unit::kNumber},
                                             {"hot", Unit::kTime},
                                             {"dispatch", Unit::kTime},
                                             {"tokens/s", Unit::kNumber},
                                             {"TFLOP/s", Unit::kNumber},
                                             {"GB/s", Unit::kNumber},
                                             {"bus GB/s", Unit::kNumber},
                                             {"ceiling", Unit::kPercent},
                                             {"memory", Unit::kBytes}});
  for (const BenchRow* wanted : rows) {
    for (const Machine& machine : dashboard.machines) {
      if (std::ranges::count(machine.run->rows, operation, &BenchRow::operation) == 0) continue;
      Value workload;
      if (names_workloads) workload = wanted->label();
      List& cells = table.rows.emplace_back(List{workload});
      shapes.add_cells(wanted->point, cells);
      cells.push_back(is_alone ? Value() : Value(machine.name));
      const BenchRow* row = is_alone ? wanted : machine.counterpart(*wanted);
      if (row == nullptr) {
        cells.emplace_back("pending");
      } else {
        std::ranges::move(figure_cells(dashboard, *row, machine.run->ceilings),
                          std::back_inserter(cells));
      }
      cells.resize(table.columns.size());
    }
  }
  return table;
}

}  // namespace

ShapeColumns::ShapeColumns(const std::vector<const BenchRow*>& rows) {
  std::vector<std::string> axes;
  for (const BenchRow* row : rows) {
    for (const Member& member : row->point.values) {
      if (std::ranges::count(axes, member.key) == 0) axes.push_back(member.key);
    }
  }
  if (std::ranges::count(axes, "layout") > 0) std::erase(axes, "world_size");
  for (const std::string& axis : axes) {
    const std::string first = axis_text(rows[0]->point, axis);
    if (std::ranges::any_of(
            rows, [&](const BenchRow* row) { return axis_text(row->point, axis) != first; })) {
      varying_.push_back(axis);
    } else if (axis == "dtype" || axis == "direction") {
      fixed_.push_back(first);
    } else if (const std::string said = axis_label(axis) + " " + first;
               said != "temperature 1" && said != "logits normal") {
      fixed_.push_back(said);
    }
  }
}

std::string ShapeColumns::title(const std::string& subject) const {
  if (fixed_.empty()) return subject;
  return subject + ": " + join(fixed_, ", ");
}

void ShapeColumns::add_headings(std::vector<Column>& columns) const {
  for (const std::string& axis : varying_) columns.push_back({axis_label(axis), Unit::kNumber});
}

void ShapeColumns::add_cells(const bench::Point& point, List& cells) const {
  for (const std::string& axis : varying_) cells.emplace_back(axis_text(point, axis));
}

std::string ShapeColumns::words(const bench::Point& point) const {
  std::vector<std::string> words;
  for (const std::string& axis : varying_) {
    const std::string text = axis_text(point, axis);
    if (text.empty()) continue;
    if (is_digit(text[0])) {
      words.push_back(axis_label(axis) + " " + text);
    } else {
      words.push_back(text);
    }
  }
  return join(words, ", ");
}

std::vector<std::string> operations_in(const bench::Dashboard& dashboard) {
  std::vector<std::string> operations;
  for (const Machine& machine : dashboard.machines) {
    for (const BenchRow& row : machine.run->rows) {
      if (std::ranges::count(operations, row.operation) == 0) operations.push_back(row.operation);
    }
  }
  return operations;
}

Value count_cell(std::optional<double> count) {
  if (!count) return {};
  if (*count >= 1e9) return format_number(*count / 1e9) + "G";
  if (*count >= 1e6) return format_number(*count / 1e6) + "M";
  if (*count >= 1e4) return format_number(*count / 1e3) + "k";
  return *count;
}

Value latency_cell(const BenchRow& row) {
  if (!row.times) return name_of(row.status);
  return time_cell(row.latency());
}

Value ratio_cell(std::optional<double> ratio) {
  if (!ratio) return {};
  const int decimals = *ratio < 0.1 ? 4 : 2;
  return fmt::format("{:.{}f}x", *ratio, decimals);
}

void add_bench_table(Table table, const ViewOptions& options, Report& report) {
  if (table.rows.empty()) return;
  const std::size_t left_out =
      table.rows.size() - std::min(table.rows.size(), options.top.value_or(SIZE_MAX));
  table.rows.resize(table.rows.size() - left_out);
  drop_empty_columns(table);
  report.blocks.emplace_back(std::move(table));
  if (left_out > 0) report.blocks.emplace_back(Paragraph{{fmt::format("  and {} more", left_out)}});
}

void add_operator_tables(const bench::Dashboard& dashboard, const ViewOptions& options,
                         Report& report) {
  for (const std::string& operation : operations_in(dashboard)) {
    add_bench_table(operator_table(dashboard, operation), options, report);
  }
}

void add_row_notes(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report) {
  Table table{"Notes", {{"machine"}, {"status"}, {"rows", Unit::kNumber}, {"note", Unit::kProse}}};
  for (const Machine& machine : dashboard.machines) {
    std::map<std::pair<RunStatus, std::string>, std::vector<std::string>> labels;
    for (const BenchRow& row : machine.run->rows) {
      if (!row.notes.empty()) labels[{row.status, row.notes}].push_back(row.workload);
    }
    for (auto& [key, names] : labels) {
      const std::size_t count = names.size();
      names.erase(std::unique(names.begin(), names.end()), names.end());
      table.rows.push_back({dashboard.machines.size() > 1 ? Value(machine.name) : Value(),
                            name_of(key.first), count,
                            list_in_words(names, 3) + ": " + key.second});
    }
  }
  add_bench_table(std::move(table), options, report);
}

}  // namespace laptime
