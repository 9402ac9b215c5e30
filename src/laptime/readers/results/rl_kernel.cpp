// RL-Kernel's reports, in JSON and in CSV.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/formats.h"
#include "laptime/readers/results/grid.h"

namespace laptime {

Run operator_result(const CellOf& cell, const NumberOf& number) {
  static const RE2 variant("[-_](native|fused|triton|cuda|torch|flashinfer|aiter)$");
  Run result{.name = cell("benchmark_name"),
             .format = "rl-kernel",
             .headline = Metric::kTime,
             .item = "call"};
  const std::string status = lower_case(cell("status"));
  result.status = from_name<RunStatus>(status).value_or(RunStatus::kBlocked);
  std::string operation = result.name;
  RE2::Replace(&operation, variant, "");
  set_fact(result.facts, "workload", operation);
  for (const char* key : {"batch_size", "seq_len", "vocab_size"}) {
    if (const auto size = number(key)) set_fact(result.facts, key, fmt::format("{}", *size));
  }
  set_fact(result.facts, "dtype", cell("dtype") + cell("extra_dtype"));
  set_fact(result.facts, "device", cell("gpu_name"));
  set_fact(result.facts, "engine", cell("gpu_backend") + " " + cell("gpu_driver_version"));
  set_fact(result.facts, "devices", "1");
  if (!result.passed()) {
    const std::string notes = cell("notes");
    result.reason = notes.empty() ? status : notes.substr(0, notes.find('\n'));
    return result;
  }
  result.set(Metric::kTime, number("latency_ms"), 1e-3);
  result.set(Metric::kTokens, number("tokens_per_sec"));
  result.set(Metric::kTflops, number("tflops"));
  result.set(Metric::kMemory, number("peak_vram_gb"), 1 << 30);
  const std::optional<double> count = number("repeat_iterations");
  if (const auto deviation = number("latency_std_ms");
      deviation && count > 1 && result.value(Metric::kTime)) {
    result.figures[Metric::kTime].count = *count;
    result.figures[Metric::kTime].error = *deviation * 1e-3 / std::sqrt(*count);
  }
  if (const auto warmups = number("warmup_iterations")) result.warmed_up = *warmups > 0;
  return result;
}

std::vector<Run> read_rl_kernel(const Value& document) {
  std::vector<Run> results;
  for (const Value& row : items_of(at(document, "metrics"))) {
    if (at(row, "benchmark_name").is_null()) continue;
    const Value& gpu = at(at(row, "gpu_target").is_null() ? document : row, "gpu_target");
    results.push_back(operator_result(
        [&](const std::string& key) {
          return text_of(key.starts_with("gpu_") ? at(gpu, key.substr(4)) : at(row, key));
        },
        [&](const std::string& key) { return at(row, key).number(); }));
  }
  return merge_repeats(std::move(results));
}

void for_each_named_row(const Grid& grid,
                        const std::function<void(const CellOf&, const NumberOf&)>& take) {
  std::map<std::string, std::size_t> columns;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    columns.emplace(snake_case(grid.header[i].substr(0, grid.header[i].find(" ("))), i);
  }
  for (const GridRow& row : grid.rows) {
    const CellOf cell = [&](const std::string& key) {
      return columns.contains(key) ? row.cells[columns.at(key)] : "";
    };
    take(cell, [&](const std::string& key) -> std::optional<double> {
      if (is_blank_cell(cell(key))) return std::nullopt;
      return grid.quantity(row, columns.at(key)).figure.value;
    });
  }
}

std::vector<Run> read_rl_kernel_csv(const Grid& grid) {
  std::vector<Run> results;
  for_each_named_row(grid, [&](const CellOf& cell, const NumberOf& number) {
    results.push_back(operator_result(cell, number));
  });
  return merge_repeats(std::move(results));
}

}  // namespace laptime
