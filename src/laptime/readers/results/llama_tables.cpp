// Finds llama-bench's tables, in Markdown or CSV, amid other output. The Markdown has no columns
// for the devices or the build, which are printed above it and beneath it.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/cells.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/llama_bench.h"
#include "laptime/readers/results/repeats.h"

namespace laptime {
namespace {

struct PastedLlamaRow {
  const PastedLine* line = nullptr;
  LlamaRow cells;
  TextAbove above;
};

struct LlamaTable {
  char delimiter = '|';
  std::vector<std::string> header;
  std::vector<PastedLlamaRow> rows;
  std::vector<std::string> devices;
};

/// Returns an empty table if the line is the header of one.
std::optional<LlamaTable> table_with_header(const std::string& line) {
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

/// Returns nothing for a rule, a total, or other output between the rows. Returns no cells for a
/// row that has too many, since its figures are then under the wrong headings.
std::optional<LlamaRow> parse_llama_row(const LlamaTable& table, const std::string& line) {
  const std::vector<std::string> cells = cells_of(line, table.delimiter);
  if (cells.empty() || is_total_label(cells[0])) return std::nullopt;
  LlamaRow row;
  for (std::size_t i = 0; i < std::min(cells.size(), table.header.size()); ++i) {
    row[table.header[i]] = cells[i];
  }
  const bool is_markdown_row =
      std::ranges::any_of(cells, is_llama_test) && std::ranges::any_of(cells, is_quantity);
  const bool is_csv_row = row.contains("n_gen") && is_quantity(row.at("n_gen"));
  if (!is_markdown_row && !is_csv_row) return std::nullopt;
  for (std::size_t i = table.header.size(); i < cells.size(); ++i) {
    if (!cells[i].empty()) return LlamaRow{};
  }
  return row;
}

class LlamaTableFinder {
 public:
  /// Each of the functions that this tries returns whether the line was its own.
  void read(const PastedLine& line) {
    if (read_header(line) || read_device(line) || read_build(line) || read_row(line)) return;
    preamble_.read(line);
  }

  std::vector<LlamaTable> finish() && { return std::move(tables_); }

 private:
  bool read_header(const PastedLine& line) {
    std::optional<LlamaTable> table = table_with_header(line.text);
    if (!table) return false;
    // llama.cpp takes an integrated GPU only where there is no other.
    table->devices = discrete_gpus_;
    if (discrete_gpus_.empty()) table->devices = integrated_gpus_;
    discrete_gpus_.clear();
    integrated_gpus_.clear();
    tables_.push_back(std::move(*table));
    return true;
  }

  bool read_device(const PastedLine& line) {
    static const RE2 device(
        R"((?:^Device \d+: ([^,]+),|ggml_vulkan: \d+ = (.*?)(?: \([^|]*\))? \|))");
    std::string cuda_name;
    std::string vulkan_name;
    if (!RE2::PartialMatch(line.text, device, &cuda_name, &vulkan_name)) return false;
    if (contains(line.text, "| uma: 1")) {
      integrated_gpus_.push_back(cuda_name + vulkan_name);
    } else {
      discrete_gpus_.push_back(cuda_name + vulkan_name);
    }
    return true;
  }

  bool read_build(const PastedLine& line) {
    static const RE2 build(R"(^"?build: \w+ \((\d+)\))");
    std::string number;
    if (tables_.empty() || !RE2::PartialMatch(line.text, build, &number)) return false;
    for (PastedLlamaRow& row : tables_.back().rows) row.cells.try_emplace("build_number", number);
    return true;
  }

  bool read_row(const PastedLine& line) {
    if (tables_.empty()) return false;
    std::optional<LlamaRow> cells = parse_llama_row(tables_.back(), line.text);
    if (!cells) return false;
    tables_.back().rows.push_back({&line, std::move(*cells), preamble_.text_above(line)});
    preamble_ = {};
    return true;
  }

  std::vector<LlamaTable> tables_;
  std::vector<std::string> discrete_gpus_;  // since the last header
  std::vector<std::string> integrated_gpus_;
  Preamble preamble_;  // since the last row
};

/// llama-bench ends each row with a "|", or with the rate's deviation.
bool may_be_cut(const PastedLlamaRow& row) {
  if (!row.line->unterminated || row.line->text.ends_with('|')) return false;
  const bool rate_has_deviation = row.cells.contains("t/s") && contains(row.cells.at("t/s"), " ");
  return !rate_has_deviation && !row.cells.contains("stddev_ts");
}

void add_llama_table(LlamaTable& table, std::optional<char> decimal_mark,
                     std::vector<PastedRun>& runs, Warnings& warnings) {
  PrintedNumbers numbers(decimal_mark);
  for (const PastedLlamaRow& row : table.rows) {
    for (const auto& [heading, cell] : row.cells) numbers.learn_from(cell);
  }
  for (PastedLlamaRow& row : table.rows) {
    if (!table.devices.empty()) row.cells.try_emplace("gpu_info", join(table.devices, ", "));
    std::optional<Run> result = llama_result(row.cells, numbers);
    if (!result || may_be_cut(row)) {
      warnings.push_back(
          {"rows-skipped",
           row.line->place() + ": left out, as a test with no rate under its heading"});
      continue;
    }
    result->is_summary = true;
    runs.push_back({std::move(*result), row.line->place(), std::move(row.above)});
  }
}

std::vector<Run> read_llama_tables(const PastedText& pasted, Warnings& warnings) {
  LlamaTableFinder finder;
  for (const PastedLine& line : pasted.lines) finder.read(line);
  std::vector<LlamaTable> tables = std::move(finder).finish();
  std::vector<PastedRun> runs;
  for (LlamaTable& table : tables) add_llama_table(table, pasted.decimal_mark, runs, warnings);
  if (runs.empty() && !tables.empty()) {
    throw Error("is a table of llama-bench in which no test has a rate");
  }
  return tell_runs_apart(std::move(runs));
}

}  // namespace

ResultFormat llama_tables_format() {
  const char* csv_header = R"((?i)n[_ ]gen[" ]*[,;\t].*avg[_ ]ts|avg[_ ]ts[" ]*[,;\t].*n[_ ]gen)";
  const char* markdown_header =
      R"((?im)test[*" \xC2\xA0]*[|,;\t][*" \xC2\xA0]*t/s[*" \xC2\xA0]*([|,;\t\r\x1b]|$))";
  // Anyone's table could have those two columns.
  const char* test_or_backend = R"((?i:\b(pp|tg) ?\d)| backend )";
  return {
      .console_signatures = {{.patterns = {csv_header}},
                             {.patterns = {markdown_header, test_or_backend}}},
      .read_console = read_llama_tables,
  };
}

}  // namespace laptime
