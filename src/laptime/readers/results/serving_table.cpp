#include "laptime/readers/results/serving_table.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

bool is_serving_figure(const std::string& key) {
  static const RE2 figure(
      R"(\w+_throughput|request_goodput|(mean|median|std|p[\d_]+)_\w+_ms|total_\w+|duration|)"
      R"(completed|failed|max_output_tokens_per_s|max_concurrent_requests|accept_length|)"
      R"(spec_decode_\w+|rtfx)");
  return RE2::FullMatch(key, figure);
}

/// A column names the rows if it differs between them. The work does not, since reports give it a
/// column of its own.
bool names_rows(const Grid& grid, std::size_t column, const std::string& key) {
  if (is_work(fact_name(key).role)) return false;
  return std::ranges::any_of(grid.rows, [&](const GridRow& row) {
    return row.cells[column] != grid.rows[0].cells[column];
  });
}

/// Returns a cell's number in the unit that vLLM has for `key`. A unit that someone added, to the
/// cell or to the heading, is converted.
double in_unit_of_key(const Grid& grid, const GridRow& row, std::size_t column,
                      const std::string& key) {
  const Quantity quantity = grid.quantity(row, column);
  std::optional<TypedUnit> unit = quantity.unit;
  if (!unit && contains(grid.header[column], "(")) unit = parse_heading(grid.header[column]).unit;
  if (!unit) return quantity.figure.value;
  if (unit->per_device || unit->dimension == UnitKind::kOther) {
    grid.refuse(row, column, "has a unit of another kind than this key of vLLM's");
  }
  const double value = quantity.figure.value * unit->scale;
  if (key.ends_with("_ms")) return value * 1e3;
  return value;
}

bool is_ignored_serving_key(const Grid& grid, const std::string& key) {
  static const RE2 ignored(
      "|date|timestamp|id|index|unnamed_0|repeat|rep|trial|run_number|(best_of|input|output)_lens|"
      "ttfts|itls|latencies|errors|generated_texts");
  if (key != "concurrency") return RE2::FullMatch(key, ignored);
  // Beside a limit, `concurrency` is the mean that SGLang measured.
  return std::ranges::any_of(
      grid.header, [](const std::string& name) { return snake_case(name) == "max_concurrency"; });
}

Run read_serving_row(const Grid& grid, const GridRow& row) {
  Object document;
  Facts facts;
  std::vector<std::string> name_parts;
  std::optional<RunStatus> status;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    const std::string key = key_of_heading(grid.header[i]);
    const std::string& cell = row.cells[i];
    if (is_ignored_serving_key(grid, key) || (is_blank_cell(cell) && cell != "inf")) continue;
    const bool is_figure = is_serving_figure(key);
    if (status_in(cell) && (is_figure || key == "status")) {
      status = status_in(cell);
    } else if (is_figure || (key == "num_prompts" && is_quantity(cell))) {
      document.push_back({key, in_unit_of_key(grid, row, i, key)});
    } else if (key != "status" && !parse_heading(grid.header[i]).unit) {
      const bool in_name = names_rows(grid, i, key);
      set_fact(facts, grid.header[i], cell, {.in_name = in_name});
      if (!in_name) continue;
      name_parts.push_back(is_quantity(cell) ? join({key, cell}, " ") : cell);
    }
  }
  Run result = serving_result(document);
  add_load_keys(document, result);
  result.name = join(name_parts, ", ");
  result.format = "table";
  if (status) {
    result.status = *status;
  } else if (result.figures.empty()) {
    result.status = RunStatus::kBlocked;
  }
  result.facts.merge(facts);
  return result;
}

bool is_rate_without_unit(const Grid& grid, std::size_t column) {
  static const RE2 rate("(output|request|total_token|total)_throughput");
  if (!RE2::FullMatch(snake_case(grid.header[column]), rate)) return false;
  return std::ranges::none_of(
      grid.rows, [&](const GridRow& row) { return unit_in(row.cells[column]).has_value(); });
}

/// Tells whether a heading is spelled as only vLLM's keys are. "Output throughput", in words, is
/// anyone's, and could have any unit.
bool is_spelled_as_key(const std::string& heading) {
  static const RE2 main_key(R"(completed|num_prompts|(output|request|total_token)_throughput)");
  const std::string key = snake_case(heading);
  if (RE2::FullMatch(key, main_key)) return !contains(heading, " ");
  return is_serving_figure(key) && key.ends_with("_ms") && !contains(heading, "(");
}

}  // namespace

bool has_serving_keys(const Grid& grid) {
  if (std::ranges::none_of(grid.header, is_spelled_as_key)) return false;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    if (is_rate_without_unit(grid, i)) return true;
  }
  return false;
}

std::vector<Run> read_serving_table(const Grid& grid) {
  std::vector<Run> results;
  for (const GridRow& row : grid.rows) results.push_back(read_serving_row(grid, row));
  return merge_repeats(std::move(results));
}

}  // namespace laptime
