// Finds llama-bench's tables, Markdown or CSV, amid other output.
#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/llama_bench.h"
#include "laptime/readers/results/pasted.h"

namespace laptime {
namespace {

struct PastedRow {
  const PastedLine* line = nullptr;
  LlamaRow cells;
  TextAbove above;
};

struct LlamaTable {
  char delimiter = '|';
  std::vector<std::string> header;
  std::vector<PastedRow> rows;
  std::vector<std::string> devices;
};

std::optional<LlamaTable> llama_header(const std::string& line) {
  const std::string text = lower_case(line);
  const bool is_json = contains(text, "\":");
  if (is_json || !contains_any(text, {"t/s", "avg_ts", "avg ts"})) return std::nullopt;
  for (const char delimiter : {'|', '\t', ';', ','}) {
    std::vector<std::string> cells = cells_of(text, delimiter);
    for (std::string& cell : cells) std::ranges::replace(cell, ' ', '_');
    const auto has = [&](const char* name) { return std::ranges::count(cells, name) > 0; };
    if ((has("test") && has("t/s")) || (has("n_prompt") && has("n_gen") && has("avg_ts"))) {
      return LlamaTable{delimiter, cells};
    }
  }
  return std::nullopt;
}

/// Nothing for a rule, or for other output between the rows.
std::optional<LlamaRow> llama_row(const LlamaTable& table, const std::string& line) {
  const std::vector<std::string> cells = cells_of(line, table.delimiter);
  LlamaRow row;
  for (std::size_t i = 0; i < std::min(cells.size(), table.header.size()); ++i) {
    row[table.header[i]] = cells[i];
  }
  static const RE2 total("(?i)(grand )?totals?:?|sum|average|mean");
  if (cells.empty() || RE2::FullMatch(cells[0], total)) return std::nullopt;
  const bool names_test =
      std::ranges::any_of(cells, is_llama_test) && std::ranges::any_of(cells, is_quantity);
  if (!names_test && !(row.contains("n_gen") && is_quantity(row.at("n_gen")))) return std::nullopt;
  // With a cell too many, the figures are under other headings.
  for (std::size_t i = table.header.size(); i < cells.size(); ++i) {
    if (!cells[i].empty()) return LlamaRow{};
  }
  return row;
}

/// The Markdown's devices are printed above it, and its build beneath.
std::vector<LlamaTable> find_llama_tables(const Pasted& pasted) {
  static const RE2 device(
      R"((?:^Device \d+: ([^,]+),|ggml_vulkan: \d+ = (.*?)(?: \([^|]*\))? \|))");
  static const RE2 build(R"(^"?build: \w+ \((\d+)\))");
  std::vector<LlamaTable> tables;
  std::vector<std::string> devices;
  std::vector<std::string> integrated;
  Preamble preamble;
  for (const PastedLine& line : pasted.lines) {
    std::string first;
    std::string second;
    if (std::optional<LlamaTable> table = llama_header(line.text)) {
      // llama.cpp takes an integrated GPU only where there is no other.
      table->devices = devices.empty() ? integrated : devices;
      devices = integrated = {};
      tables.push_back(std::move(*table));
    } else if (RE2::PartialMatch(line.text, device, &first, &second)) {
      (contains(line.text, "| uma: 1") ? integrated : devices).push_back(first + second);
    } else if (!tables.empty() && RE2::PartialMatch(line.text, build, &first)) {
      for (auto& entry : tables.back().rows) entry.cells.try_emplace("build_number", first);
    } else if (auto row = tables.empty() ? std::nullopt : llama_row(tables.back(), line.text)) {
      tables.back().rows.push_back(
          {&line, std::move(*row), std::exchange(preamble, {}).text_above(line)});
    } else {
      preamble.read(line);
    }
  }
  return tables;
}

}  // namespace

std::vector<Run> read_llama_bench_tables(const Pasted& pasted, Warnings& warnings) {
  std::vector<PastedRun> runs;
  const std::vector<LlamaTable> tables = find_llama_tables(pasted);
  for (const LlamaTable& table : tables) {
    PrintedNumbers numbers(pasted.decimal_mark);
    for (const auto& entry : table.rows) {
      for (const auto& cell : entry.cells) numbers.learn_from(cell.second);
    }
    for (auto [line, row, above] : table.rows) {
      if (!table.devices.empty()) row.try_emplace("gpu_info", join(table.devices, ", "));
      // The tool ends each row with a bar, or with the deviation.
      const bool is_cut = line->unterminated && !line->text.ends_with('|') &&
                          !row.contains("stddev_ts") && !contains(row["t/s"], " ");
      std::optional<Run> result = llama_result(row, numbers);
      if (!result || is_cut) {
        warnings.push_back(
            {"rows-skipped",
             fmt::format("line {}: left out, as a test with no rate under its heading",
                         line->number)});
        continue;
      }
      result->is_summary = true;
      runs.push_back({std::move(*result), line->place(), std::move(above)});
    }
  }
  if (runs.empty() && !tables.empty()) {
    throw Error("is a table of llama-bench in which no test has a rate");
  }
  return tell_runs_apart(std::move(runs));
}

}  // namespace laptime
