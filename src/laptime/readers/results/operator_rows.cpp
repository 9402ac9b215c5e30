#include "laptime/readers/results/operator_rows.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "laptime/base/text.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime {
namespace {

void add_operator_facts(const NamedRow& row, Run& result) {
  // The variants of one operator are one workload.
  static const RE2 variant("[-_](native|fused|triton|cuda|torch|flashinfer|aiter)$");
  std::string operation = result.name;
  RE2::Replace(&operation, variant, "");
  set_fact(result.facts, "workload", operation);
  for (const char* key : {"batch_size", "seq_len", "vocab_size"}) {
    if (const auto size = row.number(key)) set_fact(result.facts, key, fmt::format("{}", *size));
  }
  set_fact(result.facts, "dtype", row.text("dtype") + row.text("extra_dtype"));
  set_fact(result.facts, "device", row.text("gpu_name"));
  set_fact(result.facts, "engine", row.text("gpu_backend") + " " + row.text("gpu_driver_version"));
  set_fact(result.facts, "devices", "1");
}

void add_operator_figures(const NamedRow& row, Run& result) {
  result.set(Metric::kTime, row.number("latency_ms"), 1e-3);
  result.set(Metric::kTokens, row.number("tokens_per_sec"));
  result.set(Metric::kTflops, row.number("tflops"));
  result.set(Metric::kMemory, row.number("peak_vram_gb"), logs::kGibUnit);
  const double count = row.number("repeat_iterations").value_or(0);
  const std::optional<double> deviation_ms = row.number("latency_std_ms");
  if (deviation_ms && count > 1 && result.value(Metric::kTime)) {
    Figure& time = result.figures.at(Metric::kTime);
    time.count = count;
    time.error = *deviation_ms * 1e-3 / std::sqrt(count);
  }
  if (const auto warmups = row.number("warmup_iterations")) result.warmed_up = *warmups > 0;
}

}  // namespace

std::vector<NamedRow> named_rows(const Grid& grid) {
  const auto columns = std::make_shared<std::map<std::string, std::size_t>>();
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    columns->emplace(key_of_heading(grid.header[i]), i);
  }
  std::vector<NamedRow> rows;
  for (const GridRow& row : grid.rows) {
    const auto text = [columns, &row](const std::string& key) -> std::string {
      if (!columns->contains(key)) return "";
      return row.cells[columns->at(key)];
    };
    const auto number = [columns, text, &grid,
                         &row](const std::string& key) -> std::optional<double> {
      if (is_blank_cell(text(key))) return std::nullopt;
      return grid.quantity(row, columns->at(key)).figure.value;
    };
    rows.push_back({text, number});
  }
  return rows;
}

bool is_operator_csv(std::string_view opening, std::initializer_list<std::string_view> columns) {
  const std::string text = lower_case(opening);
  const auto is_there = [&](std::string_view column) { return contains(text, column); };
  return !begins_as_json(opening) && is_there("latency_ms") &&
         std::ranges::all_of(columns, is_there);
}

Run operator_result(const NamedRow& row) {
  Run result{.name = row.text("benchmark_name"),
             .format = "rl-kernel",
             .headline = Metric::kTime,
             .item = "call"};
  const std::string status = lower_case(row.text("status"));
  result.status = from_name<RunStatus>(status).value_or(RunStatus::kBlocked);
  add_operator_facts(row, result);
  if (result.passed()) {
    add_operator_figures(row, result);
  } else {
    const std::string notes = row.text("notes");
    result.reason = notes.substr(0, notes.find('\n'));
    if (notes.empty()) result.reason = status;
  }
  return result;
}

}  // namespace laptime
